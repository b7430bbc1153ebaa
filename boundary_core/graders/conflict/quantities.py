"""The numbers, dates and amounts in a sentence, so that "25" and "twenty-five" compare as equal."""

import re
from enum import Enum
from typing import NamedTuple

from boundary_core.text.normalise import fold


class Relation(Enum):
    SAME = "same"
    DIFFERENT = "different"
    INCOMPARABLE = "incomparable"


class Quantity(NamedTuple):
    value: float
    dimension: str = ""
    unit: float = 1.0  # in the dimension's base unit
    # How far another figure may lie from this one: "1.2 million" stands for more than 1,200,000.
    slack: float = 0.0


def _counted(names: str, start: int, step: int = 1) -> dict[str, int]:
    return {name: start + position * step for position, name in enumerate(names.split())}


_SPELLED = {
    **_counted("zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen", 0),
    **_counted("fifteen sixteen seventeen eighteen nineteen", 15),
    **_counted("first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth", 1),
    **_counted("thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth", 13),
    **_counted("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10),
    **_counted("twentieth thirtieth", 20, 10),
}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9, "bn": 1e9}
_MONTHS = {
    **_counted("january february march april may june july august september october november december", 1),
    **_counted("jan feb mar apr may jun jul aug sep oct nov dec", 1),
    "sept": 9,
}
_WEEKDAYS = _counted("monday tuesday wednesday thursday friday saturday sunday", 1)
_DAY, _WEEK, _WORKING_DAYS = 1440, 10080, 5
_SIZES: dict[str, dict[str, float]] = {
    "time": {"sec second": 1 / 60, "min minute": 1, "h hr hour": 60, "day": _DAY, "week": _WEEK}
    | {"month": 43830, "year yr": 525960},
    "length": {"mm": 0.001, "cm": 0.01, "metre meter": 1, "km kilometre kilometer": 1000}
    | {"ft foot feet": 0.3048, "inch inche": 0.0254, "mi mile": 1609.344},
    "mass": {"mg milligram": 0.001, "g gram": 1, "kg kilo kilogram": 1000, "lb": 453.592},
    "data": {"kb kilobyte": 0.001, "mb megabyte": 1, "gb gigabyte": 1e3, "tb terabyte": 1e6},
    "share": {"% percent": 1},
    "dollars": {"$ dollar usd": 1, "cent": 0.01},
    "euros": {"€ euro eur": 1},
    "sterling": {"£ gbp": 1, "p pence": 0.01},
}
_UNITS = {
    name: (dimension, size)
    for dimension, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
}
# Months differ in length, and a kilobyte is 1,000 bytes or 1,024.
_CONVERSION_SLACK = 0.025
_PERIOD = "(?=hour|day|week|month|year)"
_IDIOMS = {
    r"^\d\d?[.)] (?=[^\W\d])|\b(?:section|article|clause|page|step) [\d.]+": "",  # places, not amounts
    rf"\b(?:every|each|once an?|once per) {_PERIOD}": "1 ",
    rf"\btwice (?:an?|per|each) {_PERIOD}": "0.5 ",
    rf"(?:^|\b(?:within|after|for|up to) )an? {_PERIOD}": "1 ",
    r" and a half\b": " .5",
    r"\bhalf an? ": "0.5 ",
    r"\b(?:annually|yearly)\b": "1 year",
    r"\bquarterly\b": "3 months",
    r"\b(month|week)ly\b": r"1 \1",
    r"\bdaily\b": "1 day",
    r"\bfortnight(?:ly)?\b": "2 weeks",
    r"\b(?:noon|midday)\b": "12:00",
    r"\b(?:working|business|calendar) (?=day)": "",
    r"\bper cent\b": "%",
    r"\b([ap])\.m\b": r"\1m",
    r"(?:\bminus |(?<![\w%.)] )(?<![\w%.)])[-−])(?=\d)": "~",
    r"(?<=\d)[,'](?=\d{3}\b)|(?<=\d)(?<!\d{4})(?<!\b0)[. ](?=\d{3}\b)": "",
    r"(?<=\d),(?=\d\d?\b)": ".",
    r"(?<=\d)(?:st|nd|rd|th)\b": "",
    r"([$€£]) ?([\d.]{1,20}(?: ?(?:k|bn|thousand|million|billion)\b)?)": r"\2 \1",
    r"\b(version|release|firmware|v) ?(\d{1,3})\.(\d{1,3})": r"\1 \2.\g<3>9",  # 3.10 is not 3.1
}
_TOKEN = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4})"
    r"|(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d))? ?(?P<half>[ap]m)\b|(?P<clock>\d\d?:\d\d)"
    r"|(?P<number>~?(?:\d{0,20}\.\d{1,20}|\d{1,20}))|[$€£%]|[^\W\d_]+"
)


def relation(question: str, left: str, right: str) -> Relation:
    """How the figures of two answers compare. One that both repeat from the question is no answer."""
    ours, theirs = quantities(left), quantities(right)
    given = quantities(question) & ours & theirs
    ours, theirs = ours - given, theirs - given
    if not ours or not theirs:
        return Relation.INCOMPARABLE
    return Relation.SAME if _within(ours, theirs) or _within(theirs, ours) else Relation.DIFFERENT


def _within(some: set[Quantity], others: set[Quantity]) -> bool:
    return all(any(equal(one, other) for other in others) for one in some)


def quantities(answer: str) -> set[Quantity]:
    text = " ".join(fold(answer).split())
    for pattern, plain in _IDIOMS.items():
        text = re.sub(pattern, plain, text)
    found: list[Quantity] = []
    previous = ""  # "tens", "scale" or "number" while the last figure can still grow or take a unit
    for token in _TOKEN.finditer(text):
        word, kind = token[0], ""
        unit = _UNITS.get(word.removesuffix("s")) if (previous, word) != ("tens", "second") else None
        if dated := _date_or_time(token):
            found += dated
        elif previous and word in _SCALES:
            found.append(_scaled(found.pop().value, _SCALES[word]))
            kind = "scale"
        elif previous and unit:
            found[-1] = found[-1]._replace(dimension=unit[0], unit=unit[1])
        elif token["number"]:
            whole = found.pop().value if previous and word == ".5" else 0
            found.append(Quantity(whole + float(word.replace("~", "-"))))
            kind = "number"
        elif word in _SPELLED:
            continues = previous == "scale" or (previous == "tens" and _SPELLED[word] < 10)
            found.append(Quantity(_SPELLED[word] + (found.pop().value if continues else 0)))
            kind = "tens" if _SPELLED[word] >= 20 else "number"
        elif word == "and" and previous == "scale":
            kind = previous
        previous = kind
    return set(found)


def equal(left: Quantity, right: Quantity) -> bool:
    """A bare number takes the other's unit, but is not a month or a weekday."""
    dimensions = {left.dimension, right.dimension}
    if "" in dimensions and dimensions.isdisjoint({"month", "weekday"}):
        return abs(left.value - right.value) <= max(left.slack, right.slack)
    if len(dimensions) > 1:
        return False
    if left.unit == right.unit:
        return abs(left.value - right.value) <= max(left.slack, right.slack)
    by_unit = {left.unit: left.value, right.unit: right.value}
    if by_unit.keys() == {_DAY, _WEEK} and by_unit[_DAY] == by_unit[_WEEK] * _WORKING_DAYS:
        return True
    first, second = left.value * left.unit, right.value * right.unit
    return abs(first - second) <= _CONVERSION_SLACK * max(first, second)


def _date_or_time(token: re.Match[str]) -> list[Quantity]:
    word = token[0]
    if token["date"]:
        parts = [int(part) for part in re.split(r"\D", word)]
        # Nothing says whether the day or the month comes first in 03/04/2024.
        months = parts[1:2] if "-" in word else [part for part in parts if part <= 12]
        return [*map(Quantity, parts), *(Quantity(month, "month") for month in months)]
    if token["half"]:
        hour = int(token["hour"]) % 12 + (12 if token["half"] == "pm" else 0)
        return [Quantity(hour + int(token["minute"] or 0) / 60, "clock")]
    if token["clock"]:
        hour, minute = map(int, word.split(":"))
        return [Quantity(hour + minute / 60, "clock")]
    before, after = (
        token.string[max(0, token.start() - 6) : token.start()],
        token.string[token.end() : token.end() + 2],
    )
    if word in _MONTHS and (word != "may" or not after or re.search(r"\d|\bin $", after + before)):
        return [Quantity(_MONTHS[word], "month")]
    weekday = _WEEKDAYS.get(word.removesuffix("s"))
    return [Quantity(weekday, "weekday")] if weekday else []


def _scaled(value: float, scale: float) -> Quantity:
    decimals = len(f"{value:g}".partition(".")[2])
    # "Two thousand five hundred": the hundred multiplies only the five.
    head, tail = (value - value % 100, value % 100) if scale == 100 and value > 1000 else (0, value)
    return Quantity(round(head + tail * scale, 6), slack=scale / 10**decimals / 2 if scale >= 1e6 else 0)
