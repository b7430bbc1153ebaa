"""Dates, as periods of epoch seconds. Nothing is filled in from today's date or the local time zone."""

from __future__ import annotations

import re
from calendar import monthrange
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import partial
from typing import Any, Literal, NamedTuple, get_args

from boundary_core.metadata.errors import Unreadable
from boundary_core.metadata.fields import is_notion_date, is_null
from boundary_core.metadata.stored import SHORT, Memo, plain, single, unflatten

DateOrder = Literal["day_first", "month_first"]

DAY = 86_400.0
_EPOCH = date(1970, 1, 1).toordinal()
_END_OF_9999 = 253_402_300_800
# Abbreviations with one meaning. CST, IST and BST each name several zones.
_ZONE_HOURS = {
    "Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3,
    "JST": 9, "AEST": 10, "AEDT": 11, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip

_FLAGS = re.ASCII | re.IGNORECASE
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:[0-5]\d)?", re.ASCII)
_NUMBER = re.compile(r"\d{1,20}(?:\.\d+)?(?:e\+?\d\d?)?", _FLAGS)
_DOT_NET = re.compile(r"/Date\((\d{12,15})(?:[+-]\d{4})?\)/", re.ASCII)
_COMPACT = re.compile(  # PDF's D:20270630120000+02'00', LDAP's 20270630120000.0Z, ISO's 20270630T1200Z
    r"(?:D:)?(\d{4})(?:(\d\d)(?:(\d\d)(?:T?(\d\d)(\d\d)?(\d\d)?(?:\.\d+)?(Z[0']*|[+-][\d:']+)?)?)?)?",
    re.ASCII,
)
_CLOCK = re.compile(
    r"(?:,? at |,? |(?<=\d)T)(?P<hour>\d\d?)(?=:| ?[ap]\.?m)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?"
    r"(?: ?(?P<zone>(?:GMT|UTC)?[+-][\d:]+|[a-z]{1,4}\b)(?: \([a-z ]+\)| UTC|\[[\w/+-]+\])?)?"
    r"(?P<year> \d{4})?$",
    _FLAGS,
)
_OFFSET = re.compile(r"(?:GMT|UTC)?([+-])(\d\d?)(?:[:']?([0-5]\d))?'?", _FLAGS)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)(?:\2(\d\d?))?|(\d{4})年(\d\d?)月(\d\d?)日", re.ASCII)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)", re.ASCII)
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/](\d{4})", re.ASCII)
_SHORT_YEAR = re.compile(r"(\d\d?)[- ]([a-z]{3,9})[- ](\d\d)", _FLAGS)
_WRITTEN_WORD = re.compile(r"(\d+)(?:st|nd|rd|th)?|([^\s\d,./-]+)", _FLAGS)


class Period(NamedTuple):
    """From `start` up to but not including `end`. An instant has `start == end`."""

    start: float
    end: float


def read_date(value: object, order: DateOrder | None = None) -> tuple[Period, ...]:
    """Return one period for each way in which the value can be read, earliest first."""
    if type(value) is str:
        return _READINGS[order][value]
    if type(value) in (float, int) and 1e9 <= value < 1e10:  # type: ignore[operator]
        return (_instant(float(value)),)  # type: ignore[arg-type]
    return _readings(value, order)


def _readings(value: object, order: DateOrder | None) -> tuple[Period, ...]:
    value = single(value)
    if isinstance(value, str) and (stored := unflatten(value)) is not None:
        value = stored
    try:
        if isinstance(value, dict) and is_notion_date(value):
            return (_notion(value),)
        return tuple(sorted(set(_scalar(value, order, UTC))))
    except Unreadable:
        raise
    except (ValueError, OverflowError) as error:
        raise Unreadable("is not a date") from error


_READINGS = {order: Memo(partial(_readings, order=order)) for order in (None, *get_args(DateOrder))}


def _scalar(value: object, order: DateOrder | None, zone: tzinfo) -> list[Period]:
    if isinstance(value, str) and len(value) <= SHORT:
        return _text(" ".join(value.split()), order, zone)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return [_number(value)]
    raise ValueError


def _notion(value: dict[str, Any]) -> Period:
    zone: tzinfo = UTC
    if not is_null(name := plain(value.get("time_zone"))):
        from zoneinfo import ZoneInfo

        try:
            zone = ZoneInfo(str(name))
        except Exception as error:  # KeyError, OSError, ImportError and more, by name and platform
            raise Unreadable("has a time zone that is not known") from error
    (first,) = _scalar(plain(value["start"]), None, zone)
    (last,) = [first] if is_null(value.get("end")) else _scalar(plain(value["end"]), None, zone)
    if last.end < first.start:
        raise Unreadable("is a range that ends before it starts")
    return Period(first.start, last.end)


def _number(number: float) -> Period:
    """Tell years, digits such as 20270630 and the units of epoch time apart by their size."""
    if number == int(number) and 1900 <= number < 1e14:
        digits = str(int(number))
        if len(digits) in (4, 8, 12, 14) and (digits[:2] in ("19", "20", "21") or digits[:4] == "9999"):
            with suppress(ValueError):
                return _compact(digits, UTC)
    if number < 1e8:
        # Read as 1970, a spreadsheet's day count or a 0 for "unset" would put a document into effect.
        raise Unreadable("is a number that is neither a date nor an epoch time after March 1973")
    if number < 1e11 or _END_OF_9999 - 2 * DAY <= number <= _END_OF_9999:
        return _instant(float(number))
    for per_second, below in ((1e3, _END_OF_9999 * 1e3), (1e6, 1e16), (1e9, 1e19)):
        if 1e8 * per_second <= number < below:
            return _instant(number / per_second)
    raise ValueError


def _text(text: str, order: DateOrder | None, zone: tzinfo) -> list[Period]:
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            return [_instant(moment.replace(tzinfo=moment.tzinfo or zone).timestamp())]
    if _NUMBER.fullmatch(text):
        if re.fullmatch(r"\d{4}\.\d+", text):  # 2027.10 is October, or a float that lost its zero.
            raise ValueError
        return [_number(int(text) if text.isdigit() else float(text))]
    if wrapped := _DOT_NET.fullmatch(text):
        return [_instant(int(wrapped[1]) / 1e3)]
    if not _YEAR_FIRST.fullmatch(text) and _COMPACT.fullmatch(text):
        return [_compact(text, zone)]
    clock = _CLOCK.search(text)
    if clock:
        text = text[: clock.start()] + (clock["year"] or "")
    periods = []
    for year, month, day in _calendar_readings(text, order):
        with suppress(ValueError):
            if not clock:
                periods.append(_span(year, month, day))
            elif day is not None:
                periods.append(_at(date(year, month, day), clock, zone))
    if periods:
        return periods
    if clock and clock["zone"]:
        _zone(clock["zone"])  # Raises the more telling cause, if the zone is at fault.
    if order and _YEAR_LAST.fullmatch(text):
        raise Unreadable(f"is not a date when read {order.replace('_', ' ')} (see documents.date_order)")
    raise ValueError


def _calendar_readings(text: str, order: DateOrder | None) -> list[tuple[int, int, int | None]]:
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, *day = (int(part) for part in match.groups() if part and part.isdigit())
        return [(year, month, day[0] if day else None)]
    if match := _MONTH_AND_YEAR.fullmatch(text):
        return [(int(match[2]), int(match[1]), None)]
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = int(match[1]), int(match[3]), _year(match[4])
        readings: list[tuple[int, int, int | None]] = []
        if order != "month_first":
            readings.append((year, second, first))
        if order != "day_first":
            readings.append((year, first, second))
        if order is None and len(match[1]) == len(match[4]) == 2:
            readings.append((_year(match[1]), second, int(match[4])))
        return readings
    if match := _SHORT_YEAR.fullmatch(text):  # 30-Jun-27, as spreadsheets write it
        text = f"{match[1]} {match[2]} {_year(match[3])}"
    return [_written(text)]


def _year(digits: str) -> int:
    # POSIX's fixed window. A window around the present year would make replay drift.
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < 69 else 1900)


def _written(text: str) -> tuple[int, int, int | None]:
    """Read a date with an English month name and a four-digit year."""
    words = _WRITTEN_WORD.findall(text)
    years = [int(digits) for digits, _ in words if len(digits) == 4]
    days = [int(digits) for digits, _ in words if digits and len(digits) != 4]
    if len(years) != 1 or len(days) > 1:
        raise ValueError
    # dateutil's words, but not its parser, which takes missing parts and the century from today.
    from dateutil.parser import parserinfo

    english = parserinfo()
    names = [name for _, name in words if name and name.lower() not in ("of", "the")]
    if len(names) == 2 and days and english.weekday(names[0]) is not None:
        del names[0]
    if len(names) != 1 or not (month := english.month(names[0])):
        raise ValueError
    return years[0], month, days[0] if days else None


def _compact(text: str, zone: tzinfo) -> Period:
    match = _COMPACT.fullmatch(text)
    assert match
    year = int(match[1])
    if not match[2]:
        return Period(_span(year, 1, None).start, _span(year, 12, None).end)
    if not match[4]:
        return _span(year, int(match[2]), int(match[3]) if match[3] else None)
    month, day, hour, minute, second = (int(part or 0) for part in match.groups()[1:6])
    if match[7]:
        zone = UTC if match[7].startswith("Z") else _zone(match[7])
    return _instant(datetime(year, month, day, hour, minute, second, tzinfo=zone).timestamp())


def _at(day: date, clock: re.Match[str], zone: tzinfo) -> Period:
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if clock["half"]:
        if not 1 <= hour <= 12:
            raise ValueError
        hour = hour % 12 + (12 if clock["half"] in "pP" else 0)
    extra = float(f"0.{clock['fraction'] or 0}")
    if (hour, minute, second, extra) == (24, 0, 0, 0):
        hour, extra = 0, DAY
    at = time(hour, minute, second, tzinfo=_zone(clock["zone"]) if clock["zone"] else zone)
    return _instant(datetime.combine(day, at).timestamp() + extra)


def _zone(name: str) -> tzinfo:
    if (hours := _ZONE_HOURS.get(name.upper())) is not None:
        return timezone(timedelta(hours=hours))
    if match := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    raise Unreadable("has a time zone that is not known or has several meanings")


def _span(year: int, month: int, day: int | None) -> Period:
    """Return one UTC day, or the whole month if there is no day."""
    start = (date(year, month, 1 if day is None else day).toordinal() - _EPOCH) * DAY
    return Period(start, start + DAY * (monthrange(year, month)[1] if day is None else 1))


def _instant(seconds: float) -> Period:
    return tuple.__new__(Period, (seconds, seconds))  # Skips NamedTuple's slow constructor.
