"""Undo what storage does to a value: foreign types, and lists or mappings flattened into text."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Callable, Mapping, Sequence, Set
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any, TypeVar
from uuid import UUID

from boundary_core.metadata.errors import Unreadable

T = TypeVar("T")

# Only text up to this length is cached, so that the caches are bounded in bytes as well as in entries.
SHORT = 256
CACHE_SIZE = 16_384

_JSON_TYPES = frozenset({str, int, float, bool, list, dict, type(None)})
_ESCAPE = r"""\\(?:[\\'"nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})"""
_PYTHON_TOKEN = re.compile(
    rf"""\s*+(?:u?(?P<text>'(?:[^'\\\n]|{_ESCAPE})*+'|"(?:[^"\\\n]|{_ESCAPE})*+")"""
    r"|(?P<other>[-+.0-9e]++|None|nan|True|False|[][(){}:,]))"
)
_IN_JSON = {"None": "null", "nan": "null", "True": "true", "False": "false", "(": "[", ")": "]"}


class Memo(dict[object, T]):
    """Remembers what a reader made of short text. Nothing else is kept: 1, 1.0 and True would be one key."""

    def __init__(self, read: Callable[[object], T]) -> None:
        self._read = read

    def __missing__(self, value: object) -> T:
        reading = self._read(value)
        if type(value) is str and len(value) <= SHORT:
            if len(self) >= CACHE_SIZE:
                self.clear()
            self[value] = reading
        return reading

    def read(self, value: object) -> T:
        return self[value] if type(value) is str else self._read(value)


def plain(value: Any) -> object:
    """Return the value as the type that JSON would give back. Items of containers are left as they are."""
    if type(value) in _JSON_TYPES:
        return value
    try:
        return _converted(value)
    except Exception as error:  # A foreign object's own methods can raise anything.
        raise Unreadable(f"is of a type that cannot be read ({type(value).__name__})") from error


def _converted(value: Any) -> object:
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID | PurePath):
        return str(value)
    if hasattr(value, "tolist") and not isinstance(value, memoryview):
        # NumPy's tolist() turns some dates into bare counts.
        is_date = getattr(getattr(value, "dtype", None), "kind", None) == "M"
        return plain((value.astype(str) if is_date else value).tolist())
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence | Set) and not isinstance(value, bytes | bytearray | memoryview):
        return list(value)
    if type(value).__name__ == "NAType":  # pandas' null
        return None
    raise TypeError


def single(value: object) -> object:
    """Return a plain value, taking it out of a list of one, as multi-select fields hold it."""
    value = plain(value)
    if isinstance(value, str) and value.lstrip().startswith("["):
        items = unflatten(value)
        value = value if items is None else items
    if isinstance(value, list):
        if len(value) != 1:
            raise Unreadable("holds several values where one is needed" if value else "is empty")
        return plain(value[0])
    return value


def unflatten(text: str) -> list[Any] | dict[str, Any] | None:
    """Return the list or mapping that `json.dumps` or `str` wrote as this text, or else None."""
    text = text.strip()
    if not text.startswith(("[", "{", "(")):
        return None
    for as_json in (str, _python_as_json):
        try:
            value: list[Any] | dict[str, Any] = _DECODER.decode(as_json(text))
        except (ValueError, SyntaxError, RecursionError):
            continue
        return value
    return None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("a key is repeated")
    return mapping


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def _python_as_json(text: str) -> str:
    # Not literal_eval on the whole: it would fuse NumPy's ['hr' 'admin'] into the one name 'hradmin'.
    tokens: list[str] = []
    position = 0
    while position < len(text):
        match = _PYTHON_TOKEN.match(text, position)
        if not match:
            raise ValueError("not a Python literal")
        position = match.end()
        if quoted := match["text"]:
            if tokens and tokens[-1].startswith('"') and match[0][0].isspace():
                tokens.append(",")
            tokens.append(json.dumps(ast.literal_eval(quoted) if "\\" in quoted else quoted[1:-1]))
            continue
        token = _IN_JSON.get(match["other"], match["other"])
        if token in ("]", "}") and tokens[-1] == ",":
            tokens.pop()
        tokens.append(token)
    if tokens[0] == "{" and tokens[-1] == "}" and ":" not in tokens:  # a set
        tokens[0], tokens[-1] = "[", "]"
    return " ".join(tokens)
