"""Guesses from the words alone which passages answer, so that the model need read only a few."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from boundary_core.graders.cancellation import raise_if_cancelled
from boundary_core.graders.reader.tokens import Token

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Each word piece's vector, as one byte for every two numbers, and the pair that each byte stands for.
CODES_FILE, CODEBOOK_FILE = "codes.npy", "codebook.npy"

# The pieces are numbered from the commonest down. About this many, such as "the", say next to nothing.
_EMPTY_PIECES, _LEAST_WEIGHT = 55, 0.2
_COMMON_PIECES = 5000


class Ranker:
    def __init__(self, trained: Path) -> None:
        import numpy as np

        self._codes, self._codebook = (np.load(trained / name) for name in (CODES_FILE, CODEBOOK_FILE))
        self._centre = self._codebook[self._codes[:_COMMON_PIECES]].mean(axis=0).ravel()

    def likeliest_first(
        self, question: list[Token], passages: Sequence[list[Token]], pages: Sequence[str]
    ) -> list[int]:
        """The passages' numbers. `pages` names the page that each is from."""
        import numpy as np

        words = [token for token in question if token.root]
        if not words or len(passages) < 2:
            return [*range(len(passages))]
        asked, weights = self._vectors(words)
        subject = _unit(weights @ asked)
        shared, nearest = np.zeros((2, len(passages), len(words)))
        likeness = np.zeros(len(passages))
        for number, passage in enumerate(passages):
            raise_if_cancelled()
            if passage:
                vectors, their_weights = self._vectors(passage)
                roots = {token.root for token in passage}
                shared[number] = [word.root in roots for word in words]
                nearest[number] = np.maximum((vectors @ asked.T).max(axis=0), shared[number])
                likeness[number] = _unit(their_weights @ vectors) @ subject
        rarity = np.log((len(passages) + 1) / (shared.sum(axis=0) + 0.5))
        of_page: dict[str, NDArray[np.float64]] = {}
        for page, row in zip(pages, nearest, strict=True):
            of_page[page] = np.maximum(of_page.get(page, row), row)
        # How near it comes to the question's rarer words, how near its page comes, and its general subject.
        promise = (nearest * rarity + [of_page[page] for page in pages]) @ weights + likeness
        return sorted(range(len(passages)), key=lambda number: -promise[number])

    def _vectors(self, tokens: list[Token]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Each token's direction, and its share of what the tokens say."""
        import numpy as np

        ids = np.array([token.id for token in tokens])
        weights = np.maximum(np.log((ids + 2) / _EMPTY_PIECES, dtype=np.float32), _LEAST_WEIGHT)
        vectors = self._codebook[self._codes[ids]].reshape(len(ids), -1) - self._centre
        return _unit(vectors), weights / weights.sum()


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    scaled: NDArray[np.float32] = vectors / (vectors**2).sum(axis=-1, keepdims=True) ** 0.5
    return scaled
