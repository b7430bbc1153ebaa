"""A share of cases, with the doubt that their number leaves."""

from collections.abc import Iterable
from math import sqrt
from typing import NamedTuple, Self

_Z = 1.959964  # for 95%


class Rate(NamedTuple):
    hits: int
    of: int

    @classmethod
    def among(cls, flags: Iterable[bool]) -> Self:
        listed = [*flags]
        return cls(sum(listed), len(listed))

    @property
    def share(self) -> float:
        return self.hits / self.of if self.of else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which holds up for few cases and for a count of none."""
        weight = self.of + _Z**2
        middle = (self.hits + _Z**2 / 2) / weight
        half = _Z * sqrt(self.hits * (1 - self.share) + _Z**2 / 4) / weight
        return max(middle - half, 0.0), min(middle + half, 1.0)

    def to_dict(self) -> dict[str, object]:
        """With no cases there is no rate, which is not a rate of 0."""
        return {
            "count": self.hits,
            "of": self.of,
            "rate": round(self.share, 4) if self.of else None,
            "interval": [round(bound, 4) for bound in self.interval] if self.of else None,
        }

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.share:.1%} ({low:.1%} to {high:.1%})" if self.of else "no cases"
