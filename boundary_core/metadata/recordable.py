"""Metadata values as a record can hold them."""

from math import isfinite

from boundary_core import limits
from boundary_core.metadata.errors import Unreadable
from boundary_core.metadata.stored import plain

UNREADABLE = "<unreadable>"
_LARGEST_INTEGER = 10**100  # JSON parsers refuse integers of thousands of digits.


def recordable(value: object) -> object:
    """Return the value in JSON's types alone. What has no such form becomes `{UNREADABLE: its type}`."""
    if type(value) is list:  # A reader list, by far the commonest, needs no copy.
        for item in value:
            if type(item) is not str:
                break
        else:
            return value
    elif type(value) is float and isfinite(value):  # a score
        return value
    try:
        return _copy(value, limits.METADATA_DEPTH)
    except Unreadable:
        return {UNREADABLE: type(value).__name__}


def _copy(value: object, depth: int) -> object:
    unordered = isinstance(value, set | frozenset)
    value = plain(value)
    if depth < 0 or (isinstance(value, int) and abs(value) > _LARGEST_INTEGER):
        raise Unreadable
    if isinstance(value, list):
        items = [item if type(item) is str else _copy(item, depth - 1) for item in value]
        return sorted(items, key=repr) if unordered else items
    if isinstance(value, dict):
        return {str(_copy(key, 0)): _copy(item, depth - 1) for key, item in value.items()}
    if isinstance(value, float) and not isfinite(value):
        return None if value != value else str(value)
    return value
