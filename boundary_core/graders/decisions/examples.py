"""An operator's own examples, matched by their words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

_ALIKE = 0.7
_STEM = 5
_UNIMPORTANT = frozenset(("a", "an", "the", "this", "that", "my", "our", "please", "thanks", ","))


def _stems(words: Iterable[str]) -> frozenset[str]:
    return frozenset(word.removesuffix("s")[:_STEM] for word in words if word not in _UNIMPORTANT)


class Examples:
    """An ask is like an example if it opens with the same word and they share most of their words.

    The opening keeps "Who approves the refund?" apart from "Approve the refund".
    """

    def __init__(self, examples: Iterable[Sequence[str]]) -> None:
        self._stems: list[frozenset[str]] = []
        self._holding: dict[tuple[str, str], list[int]] = defaultdict(list)
        for number, words in enumerate(examples):
            self._stems.append(_stems(words))
            for stem in self._stems[number]:
                self._holding[words[0], stem].append(number)

    def likeness(self, words: Sequence[str], must_share: Iterable[str] = ()) -> float:
        """To the nearest example that holds all of `must_share`, or zero if none is near."""
        stems, required = _stems(words), _stems(must_share)
        shared = Counter(chain.from_iterable(self._holding.get((words[0], stem), ()) for stem in stems))
        best = max(
            (
                2 * count / (len(stems) + len(self._stems[number]))
                for number, count in shared.items()
                if required <= self._stems[number]
            ),
            default=0.0,
        )
        return best if best >= _ALIKE else 0.0
