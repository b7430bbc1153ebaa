"""The detector of decision requests that ships in the base install."""

from collections.abc import Sequence
from functools import cache
from itertools import repeat
from math import exp

from boundary_core.evidence import Evidence
from boundary_core.graders.base import Measurement
from boundary_core.graders.decisions import fitted
from boundary_core.graders.decisions.grammar import Ask, Feature, Grammar
from boundary_core.graders.decisions.language import LanguageCheck
from boundary_core.graders.decisions.text import reveal

_NO_SIGN = 0.01
_QUOTED_WORDS = 3


class _Fitted:
    def __init__(self) -> None:
        data, english = fitted.load("builtin.json"), fitted.load("english.json")
        vocabulary = english["vocabulary"].split()
        self.grammar = Grammar(vocabulary)
        self.language = LanguageCheck(vocabulary, english["words"], english["groups"])
        self.bias: float = data["bias"]
        self.weights = _by_feature(data["weights"])
        self.kinds = {kind: _by_feature(weights) for kind, weights in data["kinds"].items()}
        self.digest = fitted.digest("builtin.json", "english.json", "roles.txt", "frames.txt")

    def odds(self, ask: Ask) -> float:
        return sum(map(self.weights.get, ask.features, repeat(0.0)), self.bias)

    def kind(self, ask: Ask) -> str:
        return max(self.kinds, key=lambda kind: sum(map(self.kinds[kind].get, ask.features, repeat(0.0))))


def _by_feature(weights: dict[str, float]) -> dict[Feature, float]:
    return {tuple(name.split("|")) if "|" in name else name: weight for name, weight in weights.items()}


_load = cache(_Fitted)


class BuiltinDetector:
    """Finds decision requests in English by their grammar, and tells when it cannot read the question."""

    def __init__(self, decisions: Sequence[str] = (), informational: Sequence[str] = ()) -> None:
        self._fitted = _load()
        self.version = f"builtin-1.{self._fitted.digest}"
        self._listed = {**dict.fromkeys(informational, 0.0), **dict.fromkeys(decisions, 1.0)}

    def measure(self, query: str, evidence: Sequence[Evidence] = ()) -> Measurement:
        model = self._fitted
        if query in self._listed:
            return Measurement(self._listed[query], "choice", "an example in the policy")
        text = reveal(query)
        best, odds, plain = None, -30.0, text.isascii()
        for ask in model.grammar.asks(text):
            plain = plain and model.language.is_plain_english(ask.words)
            if (found := model.odds(ask)) > odds:
                best, odds = ask, found
        score = 1 / (1 + exp(-odds))
        if not plain and model.language.is_foreign(text) and score < 0.9:
            return Measurement(0.0, "unreadable", "not in English, which is all that `builtin` reads")
        if best is None or score < _NO_SIGN:
            return Measurement(score)
        return Measurement(
            score, model.kind(best), f'the words from "{" ".join(best.words[:_QUOTED_WORDS])}"'
        )
