"""Sufficiency from words alone. It stops evidence on another subject, and cannot tell a missing fact."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from boundary_core.evidence import Evidence
from boundary_core.graders.base import Measurement
from boundary_core.graders.reader.labels import fields, label
from boundary_core.graders.reader.questions import ABOUT_THE_PAGE
from boundary_core.graders.sufficiency.near_miss import NEAR_MISS, names_what_is_absent
from boundary_core.graders.versions import fingerprint
from boundary_core.text.terms import content_words, stem

_SHORTEST_PART = 4
_MOST_RESPELT = 12


class LexicalSufficiency:
    """Scores 0 if the passages share no term with the question, and else from 0.5 up by their share."""

    def __init__(self) -> None:
        here = Path(__file__)
        shared = (here.parents[1] / "reader" / name for name in ("labels.py", "questions.py"))
        code = (here, here.with_name("near_miss.py"), *shared)
        self.version = f"lexical-2.{fingerprint(*code)}"

    def measure(self, query: str, evidence: Sequence[Evidence]) -> Measurement:
        written = [each for each in evidence if each.text.strip()]
        texts = [f"{label(each.metadata)}\n{fields(each.metadata)}\n{each.text}" for each in written]
        if not texts:
            return Measurement(0.0, detail="There are no words to read.")
        if names_what_is_absent(query, texts):
            return NEAR_MISS
        asked = {word for word in content_words(query) if stem(word) not in ABOUT_THE_PAGE}
        if found := _found(asked, set(content_words("\n".join(texts)))):
            detail = f"The passages hold {len(found)} of the question's {len(asked)} terms."
            return Measurement(0.5 + 0.5 * len(found) / len(asked), detail=detail)
        # Too many answerable questions of one word are put in another word than their answer.
        if len(asked) <= 1:
            return Measurement(0.5, detail="The question has too few terms to judge by.")
        return Measurement(0.0, detail=f"The passages hold none of the question's {len(asked)} terms.")


def _found(asked: set[str], written: set[str]) -> set[str]:
    """The asked words that were written: in any form, in a compound or, failing those, spelt otherwise."""
    stems = set(map(stem, written))
    parts = stems.union(*map(_parts, written))
    found = {word for word in asked if stem(word) in parts or stems & _parts(word)}
    return found or {word for word in sorted(asked)[:_MOST_RESPELT] if _is_misspelt(word, written)}


def _is_misspelt(word: str, written: set[str]) -> bool:
    alike = [other for other in written if other[0] == word[0] and abs(len(other) - len(word)) <= 2]
    return word.isalpha() and len(word) <= 40 and bool(get_close_matches(word, alike, n=1, cutoff=0.8))


def _parts(word: str) -> set[str]:
    """What a compound may begin or end with: "lockout" holds "lock", and "Jahresurlaub" holds "Urlaub"."""
    if not word.isalpha() or len(word) > 40:
        return set()
    cuts = range(_SHORTEST_PART, len(word) - 2)
    return {word[:cut] for cut in cuts} | {stem(word[-cut:]) for cut in cuts if cut > _SHORTEST_PART}
