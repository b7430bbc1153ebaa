"""Booleans, numbers, words, and facts on which documents must agree."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from decimal import Decimal
from math import isfinite

from boundary_core.metadata.dates import DAY, read_date
from boundary_core.metadata.errors import Unreadable
from boundary_core.metadata.fields import is_blank
from boundary_core.metadata.stored import SHORT, Memo, plain, single, unflatten

_TRUTH_WORDS = {"true": True, "yes": True, "false": False, "no": False}
_BOOLEANS = {
    **_TRUTH_WORDS,
    **dict.fromkeys(("t", "y", "on", "1", "1.0"), True),
    **dict.fromkeys(("f", "n", "off", "0", "0.0"), False),
}
# No commas: 1,234 is a thousand times larger in London than in Berlin.
_NUMBER = re.compile(r"[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d{1,4})?", re.ASCII)
_DEEPEST_FACT = 16


def read_bool(value: object) -> bool:
    """Return a boolean that was stored as one, as a word, or as 0 or 1."""
    if isinstance(value, bool):
        return value
    with suppress(Unreadable, KeyError):
        return _BOOLEANS[read_word(value)]
    raise Unreadable("is neither true nor false")


def read_number(value: object) -> float:
    """Return a finite number. A boolean is not one."""
    if type(value) is float and isfinite(value):
        return value
    value = single(value)
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        value = float(value.strip())
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise Unreadable("is not a number")
    with suppress(OverflowError):
        if isfinite(value):
            return float(value)
    raise Unreadable("is not a finite number")


def _word(value: object) -> str:
    """Return a status word or a grade, without its outer spaces and letter case."""
    value = single(value)
    if isinstance(value, str):
        if word := _folded(value):
            return word
    elif isinstance(value, int | float) and abs(value) < 1e16:  # YAML makes words into numbers and booleans.
        return str(value).lower().removesuffix(".0")
    raise Unreadable("is not a word")


read_word = Memo(_word).read


def _folded(text: str) -> str:
    text = text.strip().casefold()
    # Normalising can take quadratic time, so long text is compared as it was typed.
    return unicodedata.normalize("NFC", text) if len(text) <= SHORT else text


def _fact(value: object, parents: tuple[int, ...] = ()) -> Hashable:
    """Return a key that is equal for values that state the same thing. Blank values give None."""
    if len(parents) > _DEEPEST_FACT or id(value) in parents:
        raise Unreadable("is nested too deeply")
    original, value = value, plain(value)
    if is_blank(value):
        return None
    if isinstance(value, str) and (stored := unflatten(value)) is not None:
        value = stored
    inside = (*parents, id(original))
    if isinstance(value, list):
        # Order is ignored, since a set reaches the record as a list in any order.
        items = [_fact(item, inside) for item in value]
        return items[0] if len(items) == 1 else ("list", frozenset(Counter(items).items()))
    if isinstance(value, dict):
        return "mapping", frozenset((_fact(key, inside), _fact(item, inside)) for key, item in value.items())
    if isinstance(value, bool):
        return "boolean", value  # Tagged, because True == 1.
    if isinstance(value, int):
        return value
    if isinstance(value, float) and not isfinite(value):
        raise Unreadable("is not a finite number")
    return _text_fact(str(value).strip())


read_fact = Memo(_fact).read


def _text_fact(text: str) -> Hashable:
    if _NUMBER.fullmatch(text):
        return Decimal(text)  # Exact, so that long ids stay apart, and equal to the same int.
    word = _folded(text)
    if word in _TRUTH_WORDS:
        return "boolean", _TRUTH_WORDS[word]
    with suppress(Unreadable):
        period, *other_readings = read_date(text)
        if not other_readings:
            # Stores turn a day into its midnight.
            return "date", period.start if period.end - period.start <= DAY else period
    return word
