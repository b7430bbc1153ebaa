"""Sufficiency from words alone. It stops evidence on another subject, and cannot tell a missing fact."""

from collections.abc import Sequence

from boundary_core.evidence import Evidence
from boundary_core.graders.base import Measurement
from boundary_core.graders.sufficiency.near_miss import NEAR_MISS, names_what_is_absent
from boundary_core.graders.sufficiency.related import related
from boundary_core.graders.sufficiency.terms import stem, terms, words

# One shared term outweighs four that are missing, and a long message is not blamed for its length.
_MISSING_WEIGHT = 0.25
_MOST_MISSING = 6
_SHORTEST_PART = 4


class LexicalSufficiency:
    """Scores how much of the question's vocabulary the passages share."""

    version = "lexical-1"

    def measure(self, query: str, evidence: Sequence[Evidence]) -> Measurement:
        texts = [document.text for document in evidence]
        if names_what_is_absent(query, texts):
            return NEAR_MISS
        found, asked = shared_terms(query, "\n".join(texts))
        if not asked and any(text.strip() for text in texts):
            return Measurement(0.5, detail="The question has no term to look for.")
        score = found / (found + _MISSING_WEIGHT * min(asked - found, _MOST_MISSING)) if found else 0.0
        return Measurement(score, detail=f"The passages hold {found} of the question's {asked} terms.")


def shared_terms(query: str, text: str) -> tuple[int, int]:
    """How many of the question's terms the text holds in some form, and how many there are."""
    written = set(words(text))
    held = {stem(word) for word in written}
    parts = {part for word in written for part in _parts(word)}
    found = {
        term
        for word in set(words(query))
        if (term := stem(word)) in held or term in parts or not held.isdisjoint(related(term) | _parts(word))
    }
    return len(found), len(terms(query))


def _parts(word: str) -> set[str]:
    """What a compound may begin or end with: "lockout" holds "lock", and "Jahresurlaub" holds "Urlaub"."""
    if not word.isalpha() or len(word) > 40:
        return set()
    cuts = range(_SHORTEST_PART, len(word) - 2)
    return {word[:cut] for cut in cuts} | {stem(word[-cut:]) for cut in cuts if cut > _SHORTEST_PART}
