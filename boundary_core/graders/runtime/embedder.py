"""Sentence vectors."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from boundary_core.graders.runtime.encoder import load
from boundary_core.graders.runtime.spec import ModelSpec

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_WINDOW = 254


class Embedder:
    """Mean-pooled vectors of unit length, from a model whose head is "embedding"."""

    def __init__(self, spec: ModelSpec, folder: Path | None = None) -> None:
        if spec.head != "embedding":
            raise ValueError(f"An Embedder needs the head 'embedding', not {spec.head!r}.")
        self._encoder = load(spec, folder)
        self.dimensions = len(self._encoder.run([]))

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row for each text. A long text is not cut short: its windows are averaged."""
        import numpy as np

        if isinstance(texts, str):
            raise TypeError("embed takes a sequence of texts, not one string.")
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            ids = self._encoder.tokenize(text).ids
            for start in range(0, len(ids) or 1, _WINDOW):
                window = ids[start : start + _WINDOW]
                vector += self._encoder.run(window) * (len(window) + 2)
            vector /= np.linalg.norm(vector)
        return vectors
