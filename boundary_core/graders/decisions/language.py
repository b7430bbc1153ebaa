"""Whether a message, or a substantial part of it, is in a language other than English."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from itertools import repeat

from boundary_core.graders.decisions.text import without_accents

# Thai to Myanmar, Khmer, kana and Han put no spaces between words.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W\d_{_UNSPACED}]|[\u0900-\u0dff])+")
_SENTENCE = re.compile(r"[^.?!\n。]+")
# Addresses, paths and identifiers are in no language.
_CODE = re.compile(r"(?<!\S)(?=[!-~]*?[A-Za-z0-9][_@/\\=.][A-Za-z0-9/\\])[!-~]+")

# Evidence is counted in words: one that is surely foreign counts 1, and one that is surely English -1.
_ENOUGH_FOR_A_SENTENCE = 1.2
_ENOUGH_INSIDE_ENGLISH = 3.0
_ONE_CHARACTER = 0.6
_NAME = 0.3


def letter_groups(word: str) -> Iterator[str]:
    edged = f"^{word[:30]}$"
    for size in (1, 2, 3):
        for at in range(len(edged) - size + 1):
            yield edged[at : at + size]


class LanguageCheck:
    """`words` holds the evidence of words that are known, and `groups` the log odds of letter groups."""

    def __init__(
        self, english: Collection[str], words: Mapping[str, float], groups: Mapping[str, float]
    ) -> None:
        self._words = {**dict.fromkeys(english, -0.5), **words}
        self._groups = groups
        self._english = frozenset(word for word, evidence in self._words.items() if evidence <= 0)

    def is_plain_english(self, words: Collection[str]) -> bool:
        """A quick test that settles most messages."""
        return self._english.issuperset(words)

    def is_foreign(self, text: str) -> bool:
        run = everything = 0.0
        sentences = _SENTENCE.findall(_CODE.sub(" ", text))
        for sentence in sentences:
            words = _WORD.findall(sentence)
            total = 0.0
            for at, word in enumerate(words):
                evidence = self._evidence(word, opens=at == 0 or sentence.isupper())
                total += evidence
                run = max(0.0, run + evidence)
                if run >= _ENOUGH_INSIDE_ENGLISH:
                    return True
            # A short sentence among English ones is mostly a greeting or a signature.
            if total >= _ENOUGH_FOR_A_SENTENCE and len(words) > 2:
                return True
            everything += total
        return everything >= _ENOUGH_FOR_A_SENTENCE

    def _evidence(self, word: str, *, opens: bool) -> float:
        lower = word.lower()
        if not word.isascii() and not unicodedata.name(word[0], "").startswith("LATIN"):
            return _ONE_CHARACTER if len(word) == 1 else _ENOUGH_FOR_A_SENTENCE
        evidence = self._words.get(without_accents(lower))
        if evidence is None:
            odds = sum(map(self._groups.get, letter_groups(lower), repeat(0.0)))
            evidence = min(1.0, max(-0.3, 0.3 + odds / 5)) if len(word) > 2 else 0.1
        elif not word.isascii():
            evidence = max(evidence, 0.5)
        if evidence > 0 and not opens and not word.islower():
            return evidence * _NAME
        return evidence
