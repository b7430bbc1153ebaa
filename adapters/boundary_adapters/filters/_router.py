"""One index for each corpus, each in its own embedding space."""

from collections.abc import Mapping
from typing import Generic, TypeVar

from boundary_adapters.filters._scope import limits_of
from boundary_core import Gate, PolicyError, Principal

Index = TypeVar("Index")

# Where LangChain's stores and LlamaIndex's indexes keep their model, and where a model keeps its name.
_MODEL_ATTRIBUTES = ("embeddings", "_embed_model")
_NAME_ATTRIBUTES = ("model_name", "model", "model_id")


class CorpusRouter(Generic[Index]):
    """Hands out only the indexes of the corpora that are granted.

    Args:
        models: For each corpus, the name of the embedding model that its index was built with.
    """

    def __init__(self, gate: Gate, models: Mapping[str, str]) -> None:
        if not gate.policy.documents.corpus:
            raise PolicyError("Routing by corpus needs `documents.corpus` in the policy.")
        self._gate, self._models = gate, dict(models)
        self._indexes: dict[str, tuple[Index, object]] = {}

    def add(self, corpus: str, index: Index, *, embedding: object = None) -> None:
        """`embedding` is the model that embeds queries, or its name, if the index does not tell."""
        if corpus not in self._models:
            raise PolicyError(f"`models` names no embedding model for the corpus {corpus!r}.")
        for other, (held, _) in self._indexes.items():
            if held is index and other != corpus:
                raise PolicyError(f"The index given for {corpus!r} already serves {other!r}.")
        self._require_model(corpus, index, embedding)
        self._indexes[corpus] = index, embedding

    def route(self, principal: Principal | None, purpose: str = "answer") -> dict[str, Index]:
        """The indexes that may be searched, by corpus. Without a grant, there is none."""
        limits = {limit.rule: limit.names for limit in limits_of(self._gate, principal, purpose)}
        routed = {}
        for corpus in limits["corpus"] if all(limits.values()) else ():
            if corpus in self._indexes:
                index, embedding = self._indexes[corpus]
                self._require_model(corpus, index, embedding)  # The model may have been swapped since.
                routed[corpus] = index
        return routed

    def _require_model(self, corpus: str, index: Index, embedding: object) -> None:
        models = [embedding, *(getattr(index, attribute, None) for attribute in _MODEL_ATTRIBUTES)]
        names, expected = {name for model in models if (name := _name_of(model))}, self._models[corpus]
        if not names:
            raise PolicyError(f"The index of {corpus!r} does not name its embedding model. Pass `embedding`.")
        if others := names - {expected}:
            raise PolicyError(f"The corpus {corpus!r} is embedded with {expected!r}, not {min(others)!r}.")


def _name_of(model: object) -> str | None:
    names = [model, *(getattr(model, attribute, None) for attribute in _NAME_ATTRIBUTES)]
    # "unknown" is what LlamaIndex calls a model that was given no name.
    return next((name for name in names if isinstance(name, str) and name not in ("", "unknown")), None)
