"""A retrieved document, as the gate sees it."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from hashlib import sha256
from types import MappingProxyType
from typing import Any
from uuid import UUID

from boundary_core.limits import DOCUMENT_CHARACTERS


@dataclass(frozen=True, init=False)
class Evidence:
    """One retrieved passage. The gate validates it, so that a bad one is a recorded STOP."""

    # A slot is out of sight of `vars`, `asdict` and the other ways to serialise an object.
    __slots__ = ("__dict__", "__weakref__", "_original")

    id: str
    text: str
    # Kept out of repr: it holds reader lists, and reprs end up in prompts and logs.
    metadata: Mapping[str, Any] = field(repr=False)
    score: float | None

    def __init__(
        self,
        *,
        id: str | int | UUID | None = None,
        text: str,
        metadata: Mapping[str, Any] | None = None,
        score: float | None = None,
    ) -> None:
        # Set directly, which takes a third of the time of a frozen dataclass's own constructor.
        own = self.__dict__
        own["id"] = id if type(id) is str and id else _id_of(id, text)
        own["text"] = text
        own["metadata"] = {} if metadata is None else metadata
        own["score"] = score

    @property
    def original(self) -> "Evidence":
        """The document as it was retrieved, reader lists and all. It stays behind when this one is stored."""
        return getattr(self, "_original", self)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__

    def __eq__(self, other: object) -> bool:
        """A copy that `showing` made equals its original, so `document in decision.evidence` holds."""
        if not isinstance(other, Evidence):
            return NotImplemented
        return vars(self) == vars(other) or vars(self.original) == vars(other.original)


def _id_of(given: object, text: object) -> object:
    if type(given) in (int, UUID):
        return str(given)
    if (given is None or given == "") and isinstance(text, str):
        # Named by content, since a position would tell the asker how many documents were withheld.
        return f"doc-{text_digest(text[:DOCUMENT_CHARACTERS])[:10]}"
    return given


class ShownMetadata(dict[str, Any]):
    """Lists the shareable fields alone. The host's code can still ask for any other by its name."""

    __slots__ = ("_whole",)

    @property
    def whole(self) -> Mapping[str, Any] | None:
        """None once this has been stored, which leaves the other fields behind."""
        return getattr(self, "_whole", None)

    def __missing__(self, key: str) -> Any:
        return (self.whole or {})[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else (self.whole or {}).get(key, default)

    def __reduce__(self) -> tuple[Any, ...]:
        return ShownMetadata, (dict(self),)

    def __deepcopy__(self, memo: dict[int, Any]) -> "ShownMetadata":
        return _part_of(deepcopy(self.whole, memo), deepcopy(dict(self), memo))


def _part_of(whole: Mapping[str, Any] | None, shareable: Mapping[str, Any]) -> ShownMetadata:
    metadata = ShownMetadata(shareable)
    metadata._whole = whole  # type: ignore[attr-defined]
    return metadata


def showing(original: Evidence, shareable: Mapping[str, Any]) -> Evidence:
    """The document with only this metadata, however it is serialised. It is a copy if that hides any."""
    if shareable == original.metadata:
        return original
    copy = object.__new__(type(original))
    copy.__dict__.update(original.__dict__, metadata=_part_of(original.metadata, shareable))
    object.__setattr__(copy, "_original", original)
    return copy


class Admitted(tuple[Evidence, ...]):
    """What a generator is given: the admitted documents, and what goes with them."""

    context: tuple[Evidence, ...] = ()  # reference text from context sources
    rules: Mapping[str, str] = MappingProxyType({})  # a person's rules, by id


def text_digest(text: str) -> str:
    """The SHA-256 by which records name a text. PDF extractors do emit lone surrogates."""
    return sha256(text.encode("utf-8", "surrogatepass")).hexdigest()
