"""Asks the trained model whether and where a passage answers, and whether two answers conflict."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from boundary_core.graders.cancellation import raise_if_cancelled
from boundary_core.graders.reader.passages import Excerpt
from boundary_core.graders.reader.ranking import Ranker
from boundary_core.graders.reader.tokens import (
    Input,
    to_answer,
    to_compare,
    tokenize,
    tokenize_question,
    vocabulary,
)
from boundary_core.graders.runtime.encoder import RUNTIME, load_folder
from boundary_core.graders.runtime.spec import ModelError

TRAINED = Path(__file__).with_name("trained")
# The model's output is these two logits, and then one for each token: that it is part of the answer.
ANSWERS, CONFLICT, MARKS = 0, 1, 2

# No later passage is read once one has this logit, which is far above any cut.
_CONVINCED = 1.5
_REMEDY = "It is part of the package, so install that again."


class Reading(NamedTuple):
    passage: Excerpt
    # The logit that it answers, and for each of its lines the logit that the answer is there.
    answers: float
    marks: tuple[float, ...]


class Reader:
    def __init__(self, trained: Path = TRAINED) -> None:
        self._model = load_folder(trained, _REMEDY)
        try:
            self._ranker = Ranker(trained)
        except (OSError, ValueError, EOFError) as error:
            raise ModelError(f"Cannot load {trained}: {error}\n{_REMEDY}") from error
        # All that a reading depends on, for the graders' versions.
        self.sources = (*sorted(Path(__file__).parent.glob("*.py")), trained, RUNTIME)

    def best(self, question: str, passages: Sequence[Excerpt], most: int) -> Reading:
        """Of the `most` likeliest passages, the one that answers best. There must be one."""
        tokenizer, words, tokens = self._model.tokenizer, set[str](), []
        for passage in passages:
            raise_if_cancelled()
            tokens.append(tokenize(tokenizer, passage.lead, *passage.lines))
            words |= vocabulary(passage.text)
        asked = tokenize_question(tokenizer, question, words)
        order = self._ranker.likeliest_first(asked, tokens, [passage.title for passage in passages])
        readings = []
        for number in order[:most]:
            readings.append(self._read(passages[number], to_answer(asked, tokens[number])))
            if readings[-1].answers >= _CONVINCED:
                break
        return max(readings, key=lambda reading: reading.answers)

    def compare(self, question: str, first: str, second: str) -> float:
        """The logit that the two statements give answers that cannot both be true."""
        given = to_compare(self._model.tokenizer, question, first, second)
        return float(self._model.run_framed(given.ids, given.types)[CONFLICT])

    def _read(self, passage: Excerpt, given: Input) -> Reading:
        output = self._model.run_framed(given.ids, given.types).tolist()
        marked = [*zip(given.lines, output[MARKS:], strict=True)]
        marks = (
            fmean([mark for at, mark in marked if at == line] or [-math.inf])
            for line, _ in enumerate(passage.lines, 1)
        )
        return Reading(passage, output[ANSWERS], tuple(marks))
