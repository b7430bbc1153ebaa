"""Chooses a cascade's default band from a local grader's scores on development cases."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from statistics import fmean

from lab.files import rows_of

_HIGH = ("answerable", "conflict", "decision")  # the labels that should score high
_LOWS = (0.0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.03, *(step / 20 for step in range(1, 11)))


def choose(scores: Path, shares: Sequence[float]) -> Iterator[str]:
    """For each share of calls, the band outside which the local grader errs least. Both sides weigh alike."""
    cases = rows_of(scores)
    high, low = ([c["score"] for c in cases if (c["label"] in _HIGH) is side] for side in (True, False))
    bands = []
    for start, end in product(_LOWS, (round(1 - edge, 3) for edge in _LOWS)):
        sent = [fmean(start <= score <= end for score in side) for side in (high, low)]
        wrong = fmean(score < start for score in high), fmean(score > end for score in low)
        bands.append((fmean(wrong), fmean(sent), start, end, wrong, sent))
    yield f"{len(high)} cases should score high, and {len(low)} low. Each pair of figures is in that order."
    for share in shares:
        *_, start, end, wrong, sent = min(band for band in bands if band[1] <= share)
        yield (
            f"At most {share:.0%}: [{start}, {end}] sends {sent[0]:.1%} and {sent[1]:.1%} to the judge, "
            f"and settles {wrong[0]:.1%} and {wrong[1]:.1%} wrongly."
        )
