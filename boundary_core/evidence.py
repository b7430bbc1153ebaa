"""A retrieved document, as the gate sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from types import MappingProxyType
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    """One retrieved passage. The gate validates it, so that a bad one is a recorded STOP."""

    id: str = ""
    text: str
    # Kept out of repr: it holds reader lists, and reprs end up in prompts and logs.
    metadata: Mapping[str, Any] = field(default_factory=dict, repr=False)
    score: float | None = None

    def __post_init__(self) -> None:
        # Named by content, since a position would tell the asker how many documents were withheld.
        if self.id in ("", None) and isinstance(self.text, str):
            object.__setattr__(self, "id", f"doc-{text_digest(self.text)[:10]}")


class Admitted(tuple[Evidence, ...]):
    """What a generator is given: the admitted documents, and what goes with them."""

    context: tuple[Evidence, ...] = ()  # reference text from context sources
    rules: Mapping[str, str] = MappingProxyType({})  # a person's rules, by id


def text_digest(text: str) -> str:
    """The SHA-256 by which records name a text. PDF extractors do emit lone surrogates."""
    return sha256(text.encode("utf-8", "surrogatepass")).hexdigest()
