"""Bar charts made of plain elements, so that their text is real text at any width."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from boundary_core.evaluation.report.figures import BINS, Shares
from boundary_core.evaluation.report.markup import Html, joined, table, tag

STATUSES = ("ALLOW", "REVIEW", "STOP")
_MOST_BARS = 62


class _Period(NamedTuple):
    name: str
    hours: int  # at most
    start_of: Callable[[datetime], datetime]
    label: str


_PERIODS = (
    _Period("hour", 1, lambda time: time, "%d %b %H:00"),
    _Period("day", 24, lambda time: time.replace(hour=0), "%d %b %Y"),
    _Period("week", 7 * 24, lambda time: time.replace(hour=0) - timedelta(time.weekday()), "%d %b %Y"),
    _Period("month", 31 * 24, lambda time: time.replace(day=1, hour=0), "%b %Y"),
    _Period("year", 366 * 24, lambda time: time.replace(month=1, day=1, hour=0), "%Y"),
)


def over_time(by_hour: Mapping[datetime, Counter[str]]) -> tuple[str, Html]:
    """The name of the period that each bar covers, and the chart. A quiet period is an empty bar."""
    first, last = min(by_hour), max(by_hour)
    hours = (last - first) / timedelta(hours=1)
    period = next((period for period in _PERIODS if hours / period.hours < _MOST_BARS), _PERIODS[-1])
    bars = {(start := period.start_of(first)): Counter[str]()}
    while start < period.start_of(last):
        start = period.start_of(start + timedelta(hours=period.hours))
        bars[start] = Counter()
    for hour, counts in by_hour.items():
        bars[period.start_of(hour)] += counts
    labelled = [(format(start, period.label), counts) for start, counts in bars.items()]
    ticks = [labelled[n][0] for n in dict.fromkeys((0, len(labelled) - 1))]
    rows = ([label, *(counts[status] for status in STATUSES)] for label, counts in labelled)
    numbers = table([period.name.title(), *(f"#{status}" for status in STATUSES)], rows)
    legend = tag("p", *(tag("span", status, class_=f"key {status}") for status in STATUSES), class_="legend")
    chart = _columns(f"Decisions by {period.name}", labelled, ticks, STATUSES)
    return period.name, joined([legend, chart, tag("details", tag("summary", "The numbers"), numbers)])


def histogram(title: str, shares: Shares, label: Callable[[float], str]) -> Html:
    bars = [
        (f"{label(n / BINS)} to {label((n + 1) / BINS)}", Counter(count=count))
        for n, count in enumerate(shares.bins)
    ]
    numbers = table([title, "#Count"], ([name, counts.total()] for name, counts in bars))
    chart = _columns(title, bars, [label(0), label(0.5), label(1)], ["count"])
    return joined([chart, tag("details", tag("summary", "The numbers"), numbers)])


def meter(count: int, most: int, kind: str) -> Html:
    return tag("span", tag("i", class_=kind, style=f"width:{count / most:.1%}"), class_="meter")


def _columns(
    title: str, bars: Sequence[tuple[str, Counter[str]]], ticks: Sequence[str], kinds: Sequence[str]
) -> Html:
    top = _ceiling(max(counts.total() for _, counts in bars))
    drawn = (
        tag(
            "div",
            *(
                tag("i", class_=kind, style=f"height:{counts[kind] / top:.2%}")
                for kind in kinds
                if counts[kind]
            ),
            title=f"{label}: {', '.join(f'{kind} {counts[kind]:,}' for kind in kinds)}",
        )
        for label, counts in bars
    )
    return tag(
        "div",
        tag("div", *(tag("span", value) for value in (top, top // 2, 0)), class_="scale"),
        tag("div", *drawn, class_="bars"),
        tag("div", *(tag("span", tick) for tick in ticks), class_="ticks"),
        class_="chart",
        role="img",
        aria_label=f"{title}. The numbers follow.",
    )


def _ceiling(count: int) -> int:
    """A round, even number that is not below the count."""
    unit: int = 10 ** max(0, len(str(count)) - 2)
    return next(
        step * unit for step in (2, 4, 6, 10, 12, 16, 20, 30, 40, 50, 60, 80, 100) if step * unit >= count
    )
