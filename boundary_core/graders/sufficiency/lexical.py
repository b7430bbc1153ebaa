"""Sufficiency from words alone. It stops evidence on another subject, and cannot tell a missing fact."""

from collections.abc import Sequence

from boundary_core.evidence import Evidence
from boundary_core.graders.base import Measurement
from boundary_core.graders.sufficiency.near_miss import names_what_is_absent
from boundary_core.graders.sufficiency.terms import terms


class LexicalSufficiency:
    """Scores how much of the question's vocabulary the passages share."""

    version = "lexical-1"

    def measure(self, query: str, evidence: Sequence[Evidence]) -> Measurement:
        texts = [document.text for document in evidence]
        if names_what_is_absent(query, texts):
            return Measurement(
                0.2, detail="The question names a year, version or sequel that no passage names."
            )
        asked = terms(query)
        found = len(asked & terms("\n".join(texts)))
        score = found / (found + 0.25 * min(len(asked) - found, 6)) if found else 0.0
        return Measurement(score, detail=f"The passages hold {found} of the question's {len(asked)} terms.")
