"""What has been fitted for English, loaded once and shared by every detector."""

from functools import cache
from itertools import repeat

from boundary_core.graders.decisions import fitted
from boundary_core.graders.decisions.grammar import Ask, Feature, Grammar
from boundary_core.graders.decisions.language import LanguageCheck

_ZEROS = repeat(0.0)


class English:
    def __init__(self) -> None:
        asks, words = fitted.load("builtin.json"), fitted.load("english.json")
        vocabulary = words["vocabulary"].split()
        self.grammar = Grammar(vocabulary)
        self.language = LanguageCheck(vocabulary, words["words"], words["groups"])
        self.digest = fitted.digest("builtin.json", "english.json", "roles.txt", "frames.txt")
        self._bias: float = asks["bias"]
        self._weights = _by_feature(asks["weights"])
        self._kinds: dict[str, dict[Feature, float]] = {
            kind: _by_feature(weights) for kind, weights in asks["kinds"].items()
        }

    def odds(self, ask: Ask) -> float:
        """The log odds that this is a request for a decision."""
        return sum(map(self._weights.get, ask.features, _ZEROS), self._bias)

    def kind(self, ask: Ask) -> str:
        return max(self._kinds, key=lambda kind: sum(map(self._kinds[kind].get, ask.features, _ZEROS)))


def _by_feature(weights: dict[str, float]) -> dict[Feature, float]:
    return {tuple(name.split("|")) if "|" in name else name: weight for name, weight in weights.items()}


load_english = cache(English)
