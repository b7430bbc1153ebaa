"""Conflict from the trained model: each document's answer is found, and the likeliest are compared."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, islice
from math import log, tanh
from pathlib import Path
from typing import NamedTuple

from boundary_core.evidence import Evidence
from boundary_core.graders.base import Measurement
from boundary_core.graders.conflict.namesakes import are_namesakes
from boundary_core.graders.conflict.quantities import Relation, relation
from boundary_core.graders.conflict.statements import Statement, span_of, statements
from boundary_core.graders.reader.questions import UNREADABLE, questions_in
from boundary_core.graders.reader.reader import TRAINED, Reader
from boundary_core.graders.runtime import ModelSpec
from boundary_core.graders.versions import fingerprint
from boundary_core.text.normalise import is_latin, reveal

# Nothing to fetch.
MODELS: tuple[ModelSpec, ...] = ()
WEIGHTS_FILE = Path(__file__).with_name("weights.json")

# A passage with a lower logit than this is about something else.
_LEAST_ANSWER = -3.0
# Keeps the work on pairs constant, however many documents there are.
_MOST_PAIRS = 20
# Each other document is one more chance of a false alarm, but no number of them may bury a conflict.
_MOST_OTHERS = 5


class Pair(NamedTuple):
    stronger: Statement
    weaker: Statement
    signals: dict[str, float]


def log_odds(weights: Mapping[str, float], signals: Mapping[str, float]) -> float:
    return weights["bias"] + sum(weights[name] * value for name, value in signals.items())


class ModelConflict:
    """Scores the chance that two documents give incompatible answers. `folder` is not used."""

    def __init__(self, folder: Path | None = None, *, trained: Path = TRAINED) -> None:
        self._reader = Reader(trained)
        self._weights: dict[str, float] = json.loads(WEIGHTS_FILE.read_bytes())
        self.version = f"conflict-3.{fingerprint(WEIGHTS_FILE.parent, *self._reader.sources)}"

    def measure(self, query: str, evidence: Sequence[Evidence]) -> Measurement:
        if len({document.text for document in evidence}) < 2:
            return Measurement(0.0, detail="There are no two passages to compare.")
        if not is_latin(reveal(query)):
            return Measurement(1.0, "unreadable", UNREADABLE)
        pairs = self.pairs(query, evidence)
        if not pairs:
            return Measurement(0.0, detail="No two passages give different answers.")
        left, right, signals = max(pairs, key=lambda pair: log_odds(self._weights, pair.signals))
        score = (1 + tanh(log_odds(self._weights, signals) / 2)) / 2
        spans = (span_of(left, beside=right), span_of(right, beside=left))
        if are_namesakes(query, left.document.text, right.document.text):
            return Measurement(
                score, "ambiguous", "Two passages describe different things of one name.", spans
            )
        detail = "Two passages give different answers." if score >= 0.5 else "Two passages may differ."
        return Measurement(score, "conflict", detail, spans)

    def pairs(self, query: str, evidence: Sequence[Evidence]) -> list[Pair]:
        others = min(len({document.text for document in evidence}) - 1, _MOST_OTHERS)
        return [
            Pair(*pair, self._signals(question, *pair) | {"others": log(max(1, others))})
            for question in questions_in(reveal(query))
            for pair in islice(_paired(question, statements(self._reader, question, evidence)), _MOST_PAIRS)
        ]

    def _signals(self, question: str, stronger: Statement, weaker: Statement) -> dict[str, float]:
        figures = relation(question, stronger.line.text, weaker.line.text)
        return {
            "answers": weaker.answers,
            "conflict": self._reader.compare(question, stronger.text, weaker.text),
            # The model cannot do sums, so it is told whether 28 days are four weeks.
            "same_figure": figures is Relation.SAME,
        }


def _paired(question: str, found: Sequence[Statement]) -> Iterator[tuple[Statement, Statement]]:
    """First the likeliest answer with each other one. Copies count once, so that they bury no dissenter."""
    distinct: dict[str, Statement] = {}
    for statement in found:
        if statement.answers > _LEAST_ANSWER:
            distinct.setdefault(statement.text, statement)
    ranked = [*distinct.values()]
    # Among many, those with another figure go first.
    ranked[1:] = sorted(
        ranked[1:],
        key=lambda other: relation(question, ranked[0].line.text, other.line.text) is not Relation.DIFFERENT,
    )
    for first, second in combinations(ranked, 2):
        yield (first, second) if first.answers >= second.answers else (second, first)
