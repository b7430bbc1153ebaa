"""Finding a field in a document's metadata."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from boundary_core.metadata.errors import Unreadable
from boundary_core.metadata.recordable import UNREADABLE
from boundary_core.metadata.stored import plain, unflatten

# What programs write for null. A person's "n/a" or "tbd" is left out: it may stand for a value not yet known.
NULL_WORDS = frozenset({"", "None", "none", "NONE", "null", "Null", "NULL", "nan", "NaN", "NaT", "<NA>"})
_BLANK_TEXT = NULL_WORDS | {"[]", "{}", "()", "set()"}
_NOTION_DATE_KEYS = frozenset({"start", "end", "time_zone"})
_DEEPEST_LISTED = 16


def read_field(metadata: Mapping[str, Any], name: str) -> object:
    """Return the value at this exact key, or else at this dotted path. None means absent or null."""
    if name in metadata:
        return metadata[name]
    dot, unread = len(name), None
    while (dot := name.rfind(".", 0, dot)) >= 0:  # Keys may hold dots, so the longest is tried first.
        parent = metadata.get(name[:dot])
        inner = _as_mapping(parent)
        if inner and (value := read_field(inner, name[dot + 1 :])) is not None:
            return value
        if inner is None and not is_blank(parent):  # The field may well be in there, so it is not absent.
            unread = {UNREADABLE: type(parent).__name__}
    return unread


def field_names(metadata: Mapping[str, Any]) -> Iterator[str]:
    """Yield the dotted path of every leaf. A Notion date counts as one leaf."""
    return _leaves(metadata, "", (id(metadata),))


def _leaves(mapping: Mapping[str, Any], prefix: str, parents: tuple[int, ...]) -> Iterator[str]:
    for key, value in mapping.items():
        inner = None if id(value) in parents or len(parents) > _DEEPEST_LISTED else _as_mapping(value)
        if inner and not is_notion_date(inner):
            yield from _leaves(inner, f"{prefix}{key}.", (*parents, id(value)))
        else:
            yield f"{prefix}{key}"


def _as_mapping(value: object) -> Mapping[str, Any] | None:
    if isinstance(value, str):
        value = unflatten(value)
    if not isinstance(value, dict | Mapping):
        return None
    for key in value:
        if type(key) is int:  # JSON would turn such keys into text.
            return {str(key): item for key, item in value.items()}
    return value


def is_notion_date(mapping: Mapping[str, Any]) -> bool:
    """Tell whether a mapping has the shape of Notion's dates and date ranges."""
    return "start" in mapping and mapping.keys() <= _NOTION_DATE_KEYS


def is_blank(value: object) -> bool:
    """Tell whether a value is one of the ways in which stores spell null."""
    if type(value) is not str:
        try:
            value = plain(value)
        except Unreadable:
            return False
    if isinstance(value, str):
        text = value.strip()
        if text in _BLANK_TEXT:
            return True
        if text[0] != "{":
            return False
        value = unflatten(text) or text
    if isinstance(value, list):
        return not value
    if isinstance(value, dict):
        # An end with no start is not blank: an optional expiry would be waved through.
        return not value or (is_notion_date(value) and is_null(value["start"]) and is_null(value.get("end")))
    return is_null(value)


def is_null(value: object) -> bool:
    """Tell whether a single value is None, NaN or a word for them."""
    try:
        value = plain(value)
    except Unreadable:
        return False
    if isinstance(value, str):
        return value.strip() in NULL_WORDS
    return value is None or (isinstance(value, float) and value != value)
