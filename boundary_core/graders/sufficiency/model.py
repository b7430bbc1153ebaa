"""Sufficiency from models: one ranks the text, one finds an answer in it, and one examines the best part."""

import re
from collections.abc import Sequence
from pathlib import Path

from boundary_core.evidence import Evidence
from boundary_core.graders.base import Measurement
from boundary_core.graders.reading.examiner import EXAMINER, Examiner
from boundary_core.graders.reading.question import UNREADABLE, as_question, is_open, is_readable, is_yes_or_no
from boundary_core.graders.reading.reader import RANKER, READER, Reader
from boundary_core.graders.reading.weights import Weights
from boundary_core.graders.reading.wording import in_their_words
from boundary_core.graders.runtime import ModelSpec
from boundary_core.graders.sufficiency.near_miss import NEAR_MISS, names_what_is_absent

MODELS: tuple[ModelSpec, ...] = (RANKER, READER, EXAMINER)
WEIGHTS_FILE = Path(__file__).with_name("weights.json")

_MOST_READ = 3
# A window this many logits less relevant than the best is not worth reading.
_RELEVANCE_GAP = 6
_WORD = re.compile(r"\w")


class ModelSufficiency:
    """Scores the chance that the passages answer the question."""

    def __init__(self, folder: Path | None = None) -> None:
        self._reader, self._examiner = Reader(folder), Examiner(folder)
        self._weights = Weights(WEIGHTS_FILE)
        self.version = self._weights.version(1, MODELS)

    def measure(self, query: str, evidence: Sequence[Evidence]) -> Measurement:
        texts = [document.text for document in evidence]
        if not is_readable(as_question(query)):
            return Measurement(0.0, "unreadable", UNREADABLE)
        if names_what_is_absent(query, texts):
            return NEAR_MISS
        signals = (
            self.signals(query, [text for text in texts if _WORD.search(text)]) if _WORD.search(query) else {}
        )
        if not signals:
            return Measurement(0.0, detail="There are no words to read.")
        score = self._weights.probability(signals)
        return Measurement(score, detail="No passage appears to answer the question." if score < 0.5 else "")

    def signals(self, query: str, texts: Sequence[str]) -> dict[str, float]:
        question = in_their_words(as_question(query), texts)
        ranked = self._reader.rank(question, texts)
        if not ranked:
            return {}
        near = [w for w in ranked[:_MOST_READ] if w.relevance > ranked[0].relevance - _RELEVANCE_GAP]
        best = max((self._reader.read(question, window) for window in near), key=lambda a: a.promise)
        would_answer = self._examiner.would_answer(question, best.window.text)
        if not is_yes_or_no(question):
            contains_answer = self._examiner.contains_answer(question, best.window.text)
        else:
            # The examiner takes "no" for "no answer", so it is also asked if the text rules out "yes".
            if best.margin > 0 and best.window.relevance > 0:
                would_answer = max(
                    would_answer, self._examiner.contradicts(best.sentence, f"{question} Yes.")
                )
            contains_answer = would_answer
        return {
            "margin": best.margin,
            "open": is_open(question),
            "contains_answer": contains_answer,
            "would_answer": would_answer,
        }
