"""Names of people, groups, tenants, corpora and sources. They match whole, never in part."""

from __future__ import annotations

import re
from functools import lru_cache

from boundary_core.metadata.errors import Unreadable
from boundary_core.metadata.fields import is_blank, is_null
from boundary_core.metadata.splitting import split_names
from boundary_core.metadata.stored import Memo, plain, single, unflatten

_EMAIL = re.compile(r"[^\s@|,;:<>()\[\]\\/=\"]++@[\w-]++(?:\.[\w-]++)*+")
_GUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_EXACT_FLOATS = 2**53
_LONGEST_ID = 10**40


def canonical(name: str) -> str:
    """Return the form in which names are compared: e-mail addresses and GUIDs in lower case."""
    if "@" in name:
        if _EMAIL.fullmatch(name):
            return name.lower() if name.isascii() else "".join(map(_lower_if_reversible, name))
    elif len(name) == 36 and _GUID.fullmatch(name):
        return name.lower()
    elif len(name) == 38 and name[0] + name[-1] == "{}" and _GUID.fullmatch(name, 1, 37):
        return name[1:-1].lower()
    return name


def _lower_if_reversible(letter: str) -> str:
    # Folding would give the Kelvin sign the mailbox of "k", and "ß" that of "ss".
    lower = letter.lower()
    return lower if len(lower) == 1 and lower.upper() == letter else letter


def _one_name(value: object) -> str:
    """Return one canonical name, such as a tenant, a corpus or a source. Text is never split."""
    value = single(value)
    if is_blank(value):
        raise Unreadable("is blank")
    return _name(value)


read_name = Memo(_one_name).read


def _name(value: object) -> str:
    if isinstance(value, str):
        return canonical(value.strip())
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise Unreadable("is not a name")
    if abs(value) >= (_EXACT_FLOATS if isinstance(value, float) else _LONGEST_ID):
        raise Unreadable("is a number too large to have been stored exactly")
    if value != int(value):
        raise Unreadable("is a fraction, not a name")  # 1.1 may have been 1.10
    return str(int(value))


def read_names(value: object, separator: str | None = None) -> frozenset[str]:
    """Return the canonical names in a reader list. The items of a real list are never split.

    `separator` is the only text at which a string is split, or "none" if it holds one name.
    """
    if type(value) is not list:
        if isinstance(value := plain(value), str):
            return _joined(separator)[value]
        if not isinstance(value, list):
            value = [value]
    try:
        names = frozenset(map(_known_item, value))
    except TypeError:  # One is unhashable.
        names = frozenset(map(_item, value))
    return names - {""} if "" in names else names


def _item(item: object) -> str:
    item = plain(item)
    if isinstance(item, list | dict):
        raise Unreadable("is not a flat list of names")
    return "" if is_null(item) else _name(item)


_known_item = Memo(_item).__getitem__


@lru_cache(16)
def _joined(separator: str | None) -> Memo[frozenset[str]]:
    return Memo(lambda text: _text(str(text).strip(), separator))


def _text(text: str, separator: str | None) -> frozenset[str]:
    if is_blank(text):
        return frozenset()
    if (stored := unflatten(text)) is not None:
        return read_names(stored)
    return read_names([text] if separator == "none" else split_names(text, separator))
