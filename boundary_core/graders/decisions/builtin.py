"""The detector of decision requests that ships in the base install."""

import re
import unicodedata
from collections.abc import Sequence

from boundary_core.evidence import Evidence
from boundary_core.graders.base import Measurement

_ASKS = {
    "approval": re.compile(r"^(?:please )?(?:approve|authori[sz]e|sign off|reject)\b"),
    "choice": re.compile(r"^should (?:i|we)\b|^(?:please )?(?:pick|choose|decide|recommend)\b"),
    "judgment": re.compile(r"^(?:is|was|who)\b.{0,60}\b(?:to blame|at fault|guilty)\b"),
}


def _normalise(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


class BuiltinDetector:
    """Finds decision requests in English by their opening words."""

    version = "builtin-0"

    def __init__(self, decisions: Sequence[str] = (), informational: Sequence[str] = ()) -> None:
        self._decisions = set(map(_normalise, decisions))
        self._informational = set(map(_normalise, informational))

    def measure(self, query: str, evidence: Sequence[Evidence] = ()) -> Measurement:
        text = _normalise(query)
        if text in self._decisions:
            return Measurement(1.0, "choice", "matches an example in the policy")
        if text in self._informational:
            return Measurement(0.0)
        for kind, ask in _ASKS.items():
            if ask.search(text):
                return Measurement(1.0, kind, f"opens as a request for {kind}")
        if sum(letter > "\u024f" for letter in text) * 2 > len(text):
            return Measurement(0.0, "unreadable", "not in Latin script")
        return Measurement(0.0)
