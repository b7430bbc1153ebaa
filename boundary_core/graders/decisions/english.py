"""What has been fitted for English, loaded once and shared by every detector."""

from functools import cache
from itertools import repeat

from boundary_core.graders.decisions import fitted
from boundary_core.graders.decisions.grammar import Ask, Feature, Grammar
from boundary_core.graders.decisions.language import LanguageCheck

_ZEROS = repeat(0j)


class English:
    def __init__(self) -> None:
        asks, words = fitted.load("builtin.json"), fitted.load("english.json")
        vocabulary = words["vocabulary"].split()
        self.grammar = Grammar(vocabulary)
        self.language = LanguageCheck(vocabulary, words["words"], words["groups"])
        # Two linear models, since a request at work and a request for advice are worded quite differently.
        # A feature's two weights are one complex number, so that one pass sums both.
        self._bias = complex(*asks["bias"])
        self._weights = {_feature(name): complex(*pair) for name, pair in asks["weights"].items()}
        self._kinds: dict[str, dict[Feature, float]] = {
            kind: {_feature(name): weight for name, weight in weights.items()}
            for kind, weights in asks["kinds"].items()
        }

    def odds(self, ask: Ask) -> float:
        """The log odds that this is a request for a decision."""
        weight = self._weights.get
        contents = ask.dilution * sum(map(weight, ask.contents, _ZEROS), 0j)
        both = sum(map(weight, ask.form, _ZEROS), self._bias + contents)
        return max(both.real, both.imag)

    def kind(self, ask: Ask) -> str:
        def total(kind: str, features: list[Feature]) -> float:
            return sum(map(self._kinds[kind].get, features, repeat(0.0)))

        return max(
            self._kinds, key=lambda kind: ask.dilution * total(kind, ask.contents) + total(kind, ask.form)
        )


def _feature(name: str) -> Feature:
    return tuple(name.split("|")) if "|" in name else name


load_english = cache(English)
