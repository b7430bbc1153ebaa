"""Text as the model's input. Training and grading share this code."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tokenizers import Tokenizer

WORD_START = "\u2581"
# The question, a passage and a second passage, each with one more type for the words that they share.
TYPES = 6

_START, _SEPARATOR = 1, 2
_QUESTION_TOKENS = 96
_PASSAGE_TOKENS = 400
_STATEMENT_TOKENS = 160
_ROOT_LETTERS = 6
_ENDING = re.compile(r"(?<=[a-z]{3})(ies|ied|ing|ed|es|s|e|y)$")
_SURROGATE = re.compile("[\ud800-\udfff]")
_WORD = re.compile(r"\b[^\W\d_]{4,30}\b")


class Token(NamedTuple):
    id: int
    # Of the word that it is a part of. Punctuation has none.
    root: str
    # Which of the texts that were tokenized together it comes from.
    line: int


class Input(NamedTuple):
    ids: list[int]
    types: list[int]
    # For each token, its line of the passage, or -1.
    lines: list[int]


def tokenize(tokenizer: Tokenizer, *texts: str) -> list[Token]:
    found = []
    for line, text in enumerate(texts):
        encoding = tokenizer.encode(_SURROGATE.sub(" ", text), add_special_tokens=False)
        words: list[list[str]] = []
        for piece in encoding.tokens:
            if words and piece[0].isalnum() and words[-1][-1][-1].isalnum():
                words[-1].append(piece)
            else:
                words.append([piece])
        roots = [root for word in words for root in [_root("".join(word).lstrip(WORD_START))] * len(word)]
        found += [Token(number, root, line) for number, root in zip(encoding.ids, roots, strict=True)]
    return found


def tokenize_question(tokenizer: Tokenizer, question: str, words: Collection[str]) -> list[Token]:
    """With its typing mistakes mended against `words`."""
    return tokenize(tokenizer, respell(tokenizer, question, words))


def to_answer(question: Sequence[Token], passage: Sequence[Token]) -> Input:
    """Asks whether, and where, the passage answers."""
    # A long message usually ends with its question.
    question, passage = question[-_QUESTION_TOKENS:], passage[:_PASSAGE_TOKENS]
    return _joined((question, passage), (passage, question))


def to_compare(tokenizer: Tokenizer, question: str, first: str, second: str) -> Input:
    """Asks whether two statements give answers that cannot both be true."""
    asked = tokenize_question(tokenizer, question, vocabulary(f"{first} {second}"))
    left, right = (tokenize(tokenizer, text)[:_STATEMENT_TOKENS] for text in (first, second))
    return _joined((asked[-_QUESTION_TOKENS:], ()), (left, right), (right, left))


def _joined(*parts: tuple[Sequence[Token], Sequence[Token]]) -> Input:
    """Each part comes with its counterpart, and a word that is in both gets a type of its own.

    A model this small hardly tells 2023 from 2026, or one rare name from another, unless it is told.
    """
    joined = Input([_START], [0], [-1])
    for number, (part, counterpart) in enumerate(parts):
        shared = {token.root for token in counterpart} - {""}
        joined.ids.extend([*(token.id for token in part), _SEPARATOR])
        joined.types.extend([*(2 * number + (token.root in shared) for token in part), 2 * number])
        joined.lines.extend([*(token.line if number else -1 for token in part), -1])
    return joined


def vocabulary(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def respell(tokenizer: Tokenizer, question: str, words: Collection[str]) -> str:
    """Replaces each word that the tokenizer does not know by one of `words` that is nearly the same."""

    def corrected(match: re.Match[str]) -> str:
        word = match[0].lower()
        is_name = match.start() > 0 and match[0][0].isupper()
        # "interns" is no mistake for "internal", though only "intern" is in the vocabulary.
        is_known = any(tokenizer.token_to_id(WORD_START + form) for form in (word, word.removesuffix("s")))
        if is_name or is_known or word in words:
            return match[0]
        alike = [other for other in words if other[0] == word[0] and abs(len(other) - len(word)) <= 2]
        return next(iter(get_close_matches(word, alike, n=1, cutoff=0.8)), match[0])

    return _WORD.sub(corrected, question)


def _root(word: str) -> str:
    if not word.isalpha():
        return word if word.isalnum() else ""
    return _ENDING.sub("", word)[:_ROOT_LETTERS]
