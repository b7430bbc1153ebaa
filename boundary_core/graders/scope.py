"""Scope from the meaning of example questions."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from math import log
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING
from uuid import uuid4

from boundary_core.evidence import Evidence
from boundary_core.graders.base import Measurement
from boundary_core.graders.runtime import Embedder, ModelSpec
from boundary_core.graders.runtime.encoder import RUNTIME
from boundary_core.graders.scope_lexical import against_bar, distinct_examples
from boundary_core.graders.versions import fingerprint
from boundary_core.text.normalise import reveal

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

EMBEDDER = ModelSpec(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "embedding",
    "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    licence="Apache-2.0",
)
MODELS: tuple[ModelSpec, ...] = (EMBEDDER,)
_CODE = (Path(__file__), Path(__file__).with_name("scope_lexical.py"), RUNTIME)

# The nearest example counts most, and two more keep one stray example from widening the scope.
_NEAREST = (0.5, 0.3, 0.2)
_LOWEST_BAR, _HIGHEST_BAR = 0.14, 0.55
_NEIGHBOURS, _RIDGE = 20, 2.0
_CROWDING_SHARE = 0.5
_BATCH = 128
_QUESTION = re.compile(r"(?<![^.?!\n])[^.?!\n]{20,}+\?")
_QUESTIONS_TRIED = 4
_WORTH_SAVING = 1000
_SAVED_SETS = 8


class ExampleScope:
    """Scores a question by its similarity to the nearest examples."""

    def __init__(self, examples: Sequence[str], folder: Path | None = None) -> None:
        distinct = distinct_examples(examples)
        self._embedder = Embedder(EMBEDDER, folder)
        self.version = f"example-scope-2.{fingerprint(*_CODE)}+{EMBEDDER.version}"
        table = _saved_table(self._embedder, distinct, EMBEDDER.location(folder), self.version)
        self._vectors, among_themselves = table[:, :-1].copy(), table[:, -1]
        usual = median(among_themselves.tolist())
        self._crowding = among_themselves - usual
        self._bar = _bar(len(distinct), usual)

    def measure(self, query: str, evidence: Sequence[Evidence] = ()) -> Measurement:
        text = reveal(query).strip()
        # In a long message, greetings and background blur the question, so it is also tried alone.
        readings = dict.fromkeys([text, *map(str.strip, _QUESTION.findall(text)[-_QUESTIONS_TRIED:])])
        nearness, neighbours = _nearness(self._vectors, self._embedder.embed(list(readings)))
        # A subject whose examples are all alike is narrow, so a question on it would lie closer than usual.
        best = float((nearness - _CROWDING_SHARE * self._crowding[neighbours].mean(axis=1)).max())
        detail = f"Its similarity to the nearest examples is {best:.2f}."
        return Measurement(against_bar(best, self._bar), detail=detail)


def _nearness(
    examples: NDArray[np.float32], questions: NDArray[np.float32], *, skip: int = 0
) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """For each question, its nearness and the numbers of its nearest examples.

    Nearness is the mean of how near those are, and how much of the question they span together.
    """
    import numpy as np

    similarities = questions @ examples.T
    ranks = np.arange(skip, min(skip + _NEIGHBOURS, len(examples)))
    chosen = np.argpartition(-similarities, ranks)[:, ranks]
    neighbours, nearest = examples[chosen], np.take_along_axis(similarities, chosen, axis=1).clip(0)
    weights = _NEAREST[: len(ranks)]
    # A ridge regression of the question on its neighbours. What it leaves unexplained is a new subject.
    overlaps = neighbours @ neighbours.swapaxes(1, 2) + _RIDGE * np.eye(len(ranks))
    spanned = np.sqrt((nearest * np.linalg.solve(overlaps, nearest[..., None])[..., 0]).sum(axis=1))
    return (np.average(nearest[:, : len(weights)], axis=1, weights=weights) + spanned) / 2, chosen


def _bar(count: int, usual: float) -> float:
    """The closer the examples lie to each other, the closer a new question in scope will lie to them."""
    # A few examples that are alike say little about how varied real questions will be.
    ceiling = min(_HIGHEST_BAR, 0.15 + 0.047 * log(count))
    return ceiling if count == 1 else min(ceiling, max(_LOWEST_BAR, 0.77 * usual - 0.046))


def _table(embedder: Embedder, examples: list[str]) -> NDArray[np.float32]:
    """A row for each example: its vector, and then its nearness to the others."""
    import numpy as np

    vectors = embedder.embed(examples)
    nearness = np.zeros(len(vectors), np.float32)
    if len(vectors) > 1:
        for start in range(0, len(vectors), _BATCH):
            # An example's nearest neighbour is itself.
            nearness[start : start + _BATCH] = _nearness(vectors, vectors[start : start + _BATCH], skip=1)[0]
    return np.column_stack([vectors, nearness])


def _saved_table(
    embedder: Embedder, examples: list[str], location: Path, version: str
) -> NDArray[np.float32]:
    """Thousands of examples take many seconds, so their table is kept beside the model if it can be."""
    import numpy as np

    if len(examples) < _WORTH_SAVING:
        return _table(embedder, examples)
    name = sha256("\n".join([version, *examples]).encode(errors="replace")).hexdigest()[:32]
    saved = location / f"scope-{name}.npy"
    with suppress(OSError, ValueError, EOFError):
        table: NDArray[np.float32] = np.load(saved)
        if table.shape == (len(examples), embedder.dimensions + 1):
            return table
    table = _table(embedder, examples)
    with suppress(OSError):
        # Renamed when whole, since other workers may be starting too.
        partial = saved.with_name(f"scope-{uuid4().hex}.npy")
        np.save(partial, table)
        partial.replace(saved)
        for stale in sorted(location.glob("scope-*.npy"), key=lambda path: path.stat().st_mtime)[
            :-_SAVED_SETS
        ]:
            stale.unlink()
    return table
