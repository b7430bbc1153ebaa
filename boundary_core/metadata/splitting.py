"""Splitting a reader list that was stored as one string, without cutting a name in two.

A piece of a name could be somebody else's whole name, so a separator counts only outside quotes,
brackets, escapes and encoded logins, and text that could be cut in two ways is not cut at all.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from boundary_core.metadata.errors import Unreadable

_SEPARATORS = "\n;|,"
_STARTS_ITEM = r"(?<![^\s,;|])"
_TOKEN = re.compile(
    rf"""(?P<whole>
        \\[,;|"\\]
      | "(?:[^"\\]|\\.)*+"
      | {_STARTS_ITEM}(?:
            '(?:[^']|'(?=\w))*+'
          | [iIcC]:0[^\s|]{{2}}(?:[wsWS]\||\w\|[^|,;\n]*+\|)  # SharePoint: i:0#.f|membership|ana@example.com
          | (?:samlp|waad|adfs|oidc|oauth2|okta|ad|auth0|google-apps)\|[\w.-]++\|  # Auth0: samlp|acme|ana
          | (?:auth0|google-oauth2|windowslive|waad)\|
          | (?:github|facebook|twitter|apple|linkedin|email|sms)\|(?=[^\s,;|]{{0,8}}\d)
        ))
      | (?P<open>[(\[{{<]) | (?P<close>[)\]}}>]) | (?P<stray>"|{_STARTS_ITEM}')""",
    re.VERBOSE | re.DOTALL,
)
_BRACKETED = re.compile(r"\[[^\[\]]*+\]|\{[^{}]*+\}")
_QUOTED = re.compile(r""""((?:[^"\\]|\\.|"")*+)"|'((?:[^']|'(?=\w))*+)'""", re.DOTALL)
_MAILBOX = re.compile(r"[^<>@]*+<([^\s<>@]++@[^\s<>@]++)>")
_SURNAME_FIRST = re.compile(r"[^,@]++, [^,@]++")
_RUNS_ON = re.compile(r"(?:^|\s)(?:and|&)\s|^(?:Inc|Ltd|LLC|LLP|Jr|Sr)\.?$")
_DIRECTORY_PART = re.compile(r"(?:^|[,;|\n]) *+(?:cn|ou|dc|o|c|l|st|uid) *+=", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"([\w.-]++) *+=")


class _Span(NamedTuple):
    """Some text, and a copy of it in which all that may not be cut is blotted out."""

    text: str
    mask: str

    def split(self, separator: str) -> list[_Span]:
        spans = []
        start = 0
        for mask in self.mask.split(separator):
            left, right = len(mask) - len(mask.lstrip()), len(mask.rstrip())
            if left < right:
                spans.append(_Span(self.text[start + left : start + right], mask[left:right]))
            start += len(mask) + len(separator)
        return spans


def split_names(text: str, separator: str | None) -> list[str]:
    """Return the names in a string, cut at the given separator or else at the one that it evidently uses."""
    if bracketed := _BRACKETED.fullmatch(text):  # [hr, legal] from YAML or Java, {hr,legal} from PostgreSQL
        text = text[1:-1].strip()
        separator = separator or ("," if "," not in text else None)
    elif text.startswith(('["', "['")):
        raise Unreadable("is a list that is cut short or malformed")
    if not any(mark in text for mark in ([separator] if separator else _SEPARATORS)):
        return [_unwrapped(text)]
    whole = _Span(text, _mask(text))
    if separator is None:
        if bracketed and any(mark in whole.mask for mark in ";|"):
            raise _ambiguous("mixes separators")
        names = _split_unaided(whole)
    elif separator == "," and _DIRECTORY_PART.search(whole.mask):
        names = _directory_names(whole)
    else:
        names = [span.text for span in whole.split(separator)]
    return [_unwrapped(name) for name in names]


def _ambiguous(cause: str) -> Unreadable:
    return Unreadable(f"{cause}, so it is unclear where each name ends (set documents.readers.separator)")


def _mask(text: str) -> str:
    mask = list(text)
    opened: list[int] = []
    for token in _TOKEN.finditer(text):
        start, end = token.span()
        if token.lastgroup == "open":
            opened.append(start)
            continue
        if token.lastgroup == "stray" or (token.lastgroup == "close" and not opened):
            raise Unreadable("has a quote or a bracket without its partner")
        if token.lastgroup == "close":
            start = opened.pop()
        if not opened:
            mask[start:end] = "_" * (end - start)
    if opened:
        raise Unreadable("has a quote or a bracket without its partner")
    return "".join(mask)


def _split_unaided(whole: _Span) -> list[str]:
    used = [mark for mark in "\n;|" if mark in whole.mask]
    if len(used) > 1 or ";#" in whole.mask:  # SharePoint's "7;#Ana" is one person, and 7 is not a name.
        raise _ambiguous("mixes separators")
    spans = whole.split(used[0]) if used else [whole]
    if _DIRECTORY_PART.search(whole.mask):
        return _with_directory_names(spans)
    if not used:
        return _split_at_commas(whole)
    # Beside another separator a comma belongs to a name, but only in the shape "Lind, Ana".
    # Bars occur inside ids too ("hr, idp|17"), so with them every name must have that shape.
    if "," in whole.mask and not all(
        _SURNAME_FIRST.fullmatch(span.mask) for span in spans if "," in span.mask or used == ["|"]
    ):
        raise _ambiguous("mixes separators")
    return [span.text for span in spans]


def _split_at_commas(whole: _Span) -> list[str]:
    spans = whole.split(",")
    if len(spans) > 1 and ", " in whole.mask:
        # "Health, Safety and Environment", "Acme, Inc." and "Lind, Ana <ana@example.com>"
        has_mailbox = any(_MAILBOX.fullmatch(span.text) for span in spans)
        if any(_RUNS_ON.search(span.mask) for span in spans[1:]) or (
            has_mailbox and not all("@" in span.text for span in spans)
        ):
            raise _ambiguous("may hold a name with a comma in it")
    return [span.text for span in spans]


def _with_directory_names(spans: list[_Span]) -> list[str]:
    names = []
    for span in spans:
        if not _DIRECTORY_PART.search(span.mask):
            if "," in span.mask:
                raise _ambiguous("mixes separators")
            names.append(span.text)
            continue
        # A name that stops short of its root may run on past the separator: "CN=hr;OU=Berlin".
        parts = span.split(",")
        if len(spans) > 1 and not (len(parts) > 1 and _attribute(parts[-1]) in ("dc", "o", "c")):
            raise _ambiguous("holds a directory name that does not end at its root")
        names += _directory_names(span)
    return names


def _directory_names(span: _Span) -> list[str]:
    """Return one directory name, or several where a new one starts after a domain's last part."""
    parts = span.split(",")
    attributes = [_attribute(part) for part in parts]
    if None in attributes:
        raise _ambiguous("holds commas both in a directory name and outside one")
    names = []
    start = position = 0
    for part, attribute, previous in zip(parts, attributes, [None, *attributes], strict=False):
        position = span.mask.index(part.mask, position)
        if previous == "dc" and attribute in ("cn", "uid"):
            names.append(span.text[start:position].rstrip(", "))
            start = position
        end = position = position + len(part.mask)
    return [*names, span.text[start:end]]


def _attribute(part: _Span) -> str | None:
    match = _ATTRIBUTE.match(part.mask)
    return match[1].lower() if match else None


def _unwrapped(name: str) -> str:
    if quoted := _QUOTED.fullmatch(name):
        return quoted[2] if quoted[1] is None else re.sub(r'\\([\\"])|"(")', r"\1\2", quoted[1])
    mailbox = _MAILBOX.fullmatch(name)
    return mailbox[1] if mailbox else name
