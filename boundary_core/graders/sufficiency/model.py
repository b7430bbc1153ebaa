"""Sufficiency from the small model that was trained for it, and that ships with the package."""

import json
import math
import re
from collections.abc import Sequence
from pathlib import Path

from boundary_core.evidence import Evidence
from boundary_core.graders.base import Measurement
from boundary_core.graders.reader.passages import Excerpt, passages_of
from boundary_core.graders.reader.questions import UNREADABLE, asks_for_any_summary, questions_in
from boundary_core.graders.reader.reader import TRAINED, Reader
from boundary_core.graders.runtime import ModelSpec
from boundary_core.graders.sufficiency.near_miss import NEAR_MISS, names_what_is_absent
from boundary_core.graders.versions import fingerprint
from boundary_core.text.normalise import is_latin, reveal

# Nothing to fetch.
MODELS: tuple[ModelSpec, ...] = ()
CALIBRATION_FILE = Path(__file__).with_name("calibration.json")

# The likelier half of the passages is read, within these limits.
_LEAST_READ, _MOST_READ = 5, 16
_BARE, _CHATTY = 70, 200  # characters
_WORD = re.compile(r"\w")


def story_in(message: str) -> float:
    """From 0 for a bare question to 1 for a chatty message, which the model tends to score lower."""
    return min(1, max(0, math.log(len(message) / _BARE, _CHATTY / _BARE)))


class ModelSufficiency:
    """Scores the chance that the passages answer the question. `folder`, for fetched models, is not used."""

    def __init__(self, folder: Path | None = None, *, trained: Path = TRAINED) -> None:
        self._reader = Reader(trained)
        calibration = json.loads(CALIBRATION_FILE.read_bytes())
        self._slope, self._cut, self._story = (calibration[name] for name in ("slope", "cut", "story"))
        self.version = f"sufficiency-2.{fingerprint(CALIBRATION_FILE.parent, *self._reader.sources)}"

    def measure(self, query: str, evidence: Sequence[Evidence]) -> Measurement:
        query = reveal(query)
        if not is_latin(query):
            return Measurement(0.0, "unreadable", UNREADABLE)
        passages = passages_of(evidence)
        if not passages or not _WORD.search(query):
            return Measurement(0.0, detail="There are no words to read.")
        if names_what_is_absent(query, [passage.text for passage in passages]):
            return NEAR_MISS
        if asks_for_any_summary(query):
            return Measurement(1.0, detail="The question asks for a summary of whatever was supplied.")
        found = [logit + self._story * story_in(query) for logit in self.logits(query, passages)]
        score = 1 / (1 + math.exp(-self._slope * (min(found) - self._cut)))
        if score >= 0.5:
            return Measurement(score)
        which = "one of the questions in the message" if max(found) >= self._cut else "the question"
        return Measurement(score, detail=f"No passage appears to answer {which}.")

    def logits(self, query: str, passages: Sequence[Excerpt]) -> list[float]:
        """An uncalibrated score for each question in the message."""
        most = min(max(_LEAST_READ, len(passages) // 2), _MOST_READ)
        return [self._reader.best(question, passages, most).answers for question in questions_in(query)]
