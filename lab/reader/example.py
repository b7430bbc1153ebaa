"""What the model is trained on."""

from typing import NamedTuple

from tokenizers import Tokenizer

from boundary_core.graders.reader.reader import ANSWERS, CONFLICT
from boundary_core.graders.reader.tokens import (
    Input,
    to_answer,
    to_compare,
    tokenize,
    tokenize_question,
    vocabulary,
)


class Lesson(NamedTuple):
    given: Input
    # Which of the model's two verdicts is taught, and what it should be.
    verdict: int
    holds: bool
    # For each token of the passage, whether it is in the answer. Empty if that is not known.
    marks: dict[int, bool]


class Example(NamedTuple):
    question: str
    lead: str
    lines: tuple[str, ...]
    answers: bool
    # The lines that give the answer, if they are known.
    answer: tuple[str, ...] = ()

    def lesson(self, tokenizer: Tokenizer) -> Lesson:
        texts = (self.lead, *self.lines)
        asked = tokenize_question(tokenizer, self.question, vocabulary(" ".join(texts)))
        given = to_answer(asked, tokenize(tokenizer, *texts))
        marks = {
            token: self.answers and texts[line] in self.answer
            for token, line in enumerate(given.lines)
            if line > 0 and (self.answer or not self.answers)
        }
        return Lesson(given, ANSWERS, self.answers, marks)


class Comparison(NamedTuple):
    question: str
    first: str
    second: str
    conflict: bool

    def lesson(self, tokenizer: Tokenizer) -> Lesson:
        given = to_compare(tokenizer, self.question, self.first, self.second)
        return Lesson(given, CONFLICT, self.conflict, {})
