"""Conflict from models: each passage's answer is found, and those that differ are weighed in pairs."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import log
from pathlib import Path
from typing import NamedTuple

from boundary_core.evidence import Evidence
from boundary_core.graders.base import Measurement, Span
from boundary_core.graders.conflict.answers import Relation, is_mentioned, relation
from boundary_core.graders.reading.question import as_question
from boundary_core.graders.reading.reader import RANKER, READER, Answer, Reader
from boundary_core.graders.reading.weights import Weights
from boundary_core.graders.runtime import ModelSpec

MODELS: tuple[ModelSpec, ...] = (RANKER, READER)
WEIGHTS_FILE = Path(__file__).with_name("weights.json")


class Pair(NamedTuple):
    left: Answer
    right: Answer
    signals: dict[str, float]


class ModelConflict:
    """Scores the chance that two passages give incompatible answers to the question."""

    def __init__(self, folder: Path | None = None) -> None:
        self._reader = Reader(folder)
        self._weights = Weights(WEIGHTS_FILE)
        self.version = self._weights.version(1, MODELS)

    def measure(self, query: str, evidence: Sequence[Evidence]) -> Measurement:
        ordered = sorted(evidence, key=lambda document: (document.text, document.id))
        pairs = [*self.pairs(query, [document.text for document in ordered])]
        if not pairs:
            return Measurement(0.0, detail="No two passages give different answers.")
        worst = max(pairs, key=lambda pair: self._weights.probability(pair.signals))
        spans = tuple(
            Span(ordered[a.window.passage].id, a.window.offset + a.start, a.window.offset + a.end)
            for a in (worst.left, worst.right)
        )
        score = self._weights.probability(worst.signals)
        return Measurement(score, "conflict", "Two passages give different answers.", spans)

    def pairs(self, query: str, texts: Sequence[str]) -> Iterator[Pair]:
        question = as_question(query)
        best: dict[int, Answer] = {}
        for window in self._reader.rank(question, texts):
            if window.relevance > -7 and window.passage not in best:
                best[window.passage] = self._reader.read(question, window)
        answers = sorted(best.values(), key=lambda answer: -answer.promise)[:8]
        for pair in combinations(answers, 2):
            left, right = pair
            kind = relation(question, left.text, right.text)
            if kind is not Relation.SAME:
                support = max(
                    sum(is_mentioned(question, a.text, b.window.text) for b in answers) for a in pair
                )
                signals = {
                    "margin": min(left.margin, right.margin),
                    "relevance": min(left.window.relevance, right.window.relevance),
                    "figure": kind is Relation.OTHER_FIGURE,
                    "support": log(support or 1),
                }
                yield Pair(left, right, signals)
