"""Sufficiency from words alone. It stops evidence on another subject, and cannot tell a missing fact."""

from collections.abc import Sequence

from boundary_core.evidence import Evidence
from boundary_core.graders.base import Measurement
from boundary_core.graders.sufficiency.near_miss import NEAR_MISS, names_what_is_absent
from boundary_core.graders.sufficiency.related import related
from boundary_core.graders.sufficiency.terms import is_unspaced, stem, terms, words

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
        asked, found = terms(query), _found(query, "\n".join(texts))
        if not found:
            # Too many answerable questions of one word are put in another word than their answer.
            if len(asked) <= 1 and any(text.strip() for text in texts):
                return Measurement(0.5, detail="The question has too few terms to judge by.")
            return Measurement(0.0, detail=f"The passages hold none of the question's {len(asked)} terms.")
        # Scripts without spaces give pairs of characters, and every other pair straddles two words.
        missing = min(sum(0.5 if is_unspaced(term) else 1 for term in asked - found), _MOST_MISSING)
        detail = f"The passages hold {len(found)} of the question's {len(asked)} terms."
        return Measurement(len(found) / (len(found) + _MISSING_WEIGHT * missing), detail=detail)


def _found(query: str, text: str) -> set[str]:
    """The question's terms that the text holds: as they are, in a compound, or as a related word."""
    written, asked = set(words(text)), terms(query)
    held = {stem(word) for word in written}
    parts = held.union(*map(_parts, written))
    literal = {stem(word) for word in set(words(query)) if stem(word) in parts or held & _parts(word)}
    return literal | {term for term in asked if held & related(term)}


def _parts(word: str) -> set[str]:
    """What a compound may begin or end with: "lockout" holds "lock", and "Jahresurlaub" holds "Urlaub"."""
    if not word.isalpha() or len(word) > 40:
        return set()
    cuts = range(_SHORTEST_PART, len(word) - 2)
    return {word[:cut] for cut in cuts} | {stem(word[-cut:]) for cut in cuts if cut > _SHORTEST_PART}
