"""Versions, ordered as people order them."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from boundary_core.metadata.dates import DateOrder, read_date
from boundary_core.metadata.errors import Unreadable
from boundary_core.metadata.stored import CACHE_SIZE, SHORT, single

_FINAL = 0
_LETTERED = 2  # "2a" is an alpha of 2 to some and an amendment of 2 to others.
_STAGES = {
    "dev": -5, "snapshot": -5, "draft": -4, "alpha": -3, "a": -3, "beta": -2, "b": -2,
    "rc": -1, "pre": -1, "preview": -1, "final": _FINAL, "ga": _FINAL, "release": _FINAL,
    "post": 1, "patch": 1, "rev": 1, "revision": 1, "r": 1,
}  # fmt: skip
_STAGE = "|".join(sorted(_STAGES, key=len, reverse=True))
_LABEL = re.compile(
    r"(?:version|revision|release|edition|issue|ver|rev)(?![a-z]{2})[ .:#_-]*|[vr][ .]?(?=\d)"
)
_NUMBERED = re.compile(
    r"(?P<release>\d+(?:\.\d+)*)"
    rf"(?:(?P<letter>[a-z])|[ ._-]*\(?(?P<stage>{_STAGE})[ ._-]*(?P<step>\d+(?:\.\d+)*)?\)?"
    r"|(?:st|nd|rd|th)(?: edition)?| edition)?"
    r"(?:\+[\w.-]+)?",  # Build metadata has no bearing on order.
    re.ASCII,
)
_STAGE_FIRST = re.compile(r"(draft|final)(?:[ _-]+v?(\d+(?:\.\d+)*))?", re.ASCII)
_LETTERS = re.compile(r"([ab]?[a-z])(?:[.-]?(\d+))?", re.ASCII)
_NOTED = re.compile(r"(\S+) (?:\([^()]*\)|- \D+)")  # "2.0 (approved)"
_DIGITS_OF_A_DATE = re.compile(r"\d{8}|\d{10}(?:\.\d+)?|\d{12,14}|\d\d?\.\d\d?\.(?:19|20)\d\d", re.ASCII)


class Version(NamedTuple):
    """A key that sorts older before newer. The order means something only between `comparable` keys."""

    scheme: Literal["number", "letter", "date", "stage"]
    release: tuple[float, ...]
    stage: int = _FINAL
    step: tuple[int, ...] = ()


def read_version(value: object, order: DateOrder | None = None) -> Version:
    """Return the key of a version. `order` settles a date such as 03/04/2027."""
    if type(value) is not str:
        value = single(value)
        if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e20:
            value = repr(value).removesuffix(".0")
    if not isinstance(value, str) or len(value) > SHORT:
        raise Unreadable("is not a version")
    return _version(value, order)


def comparable(a: Version, b: Version) -> bool:
    """Tell whether the order of two keys says which version is the newer."""
    if a.scheme != b.scheme:
        return False
    if a.scheme != "number":
        return True
    if a.release == b.release:
        return (a.stage == _LETTERED) == (b.stage == _LETTERED)
    low, high = sorted((a.release[0], b.release[0]))
    return not (low < 100 and 1990 <= high <= 2100)  # The 2024 edition against version 3


@lru_cache(CACHE_SIZE)
def _version(original: str, order: DateOrder | None) -> Version:
    if original.lstrip().startswith("[") and (item := single(original)) != original:
        return read_version(item, order)
    text = " ".join(original.split())
    if label := _LABEL.match(text.lower()):
        text = text[label.end() :]
    lower = text.lower()
    if _DIGITS_OF_A_DATE.fullmatch(text) and (dated := _dated(text, order)):
        return dated
    if match := _NUMBERED.fullmatch(lower):
        release = _numbers(match["release"])
        if match["letter"]:
            return Version("number", release, _LETTERED, (ord(match["letter"]),))
        return Version("number", release, _STAGES.get(match["stage"], _FINAL), _numbers(match["step"]))
    if match := _STAGE_FIRST.fullmatch(lower):
        return Version("number" if match[2] else "stage", _numbers(match[2]), _STAGES[match[1]])
    if match := _LETTERS.fullmatch(lower):  # A to Z, then AA
        return Version("letter", (len(match[1]), *map(ord, match[1])), step=_numbers(match[2]))
    if dated := _dated(text, order):
        return dated
    if noted := _NOTED.fullmatch(text):
        return _version(noted[1], order)
    raise Unreadable("is not a version")


def _dated(text: str, order: DateOrder | None) -> Version | None:
    try:
        periods = read_date(text, order)
    except Unreadable:
        return None
    if len(periods) > 1:
        raise Unreadable("is a date that can be read in more than one way (set documents.date_order)")
    return Version("date", (periods[0].start,))


def _numbers(dotted: str | None) -> tuple[int, ...]:
    numbers = [int(part) for part in dotted.split(".")] if dotted else []
    while len(numbers) > 1 and numbers[-1] == 0:  # 2.0 is 2
        numbers.pop()
    return tuple(numbers)
