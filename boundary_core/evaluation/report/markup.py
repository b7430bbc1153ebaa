"""HTML in which all that is not made here is text."""

from collections.abc import Iterable, Sequence
from html import escape

_JOINERS = "\u200c\u200d"  # invisible, but part of the spelling of Persian and of emoji


class Html(str):
    """Markup. Any other string is escaped on its way into an element."""


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """`class_` is class, and `aria_label` is aria-label."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_text(value)}"' for key, value in attributes.items()
    )
    return Html(f"<{name}{written}>{joined(children)}</{name}>")


def joined(parts: Iterable[object]) -> Html:
    return Html(
        "".join(part if isinstance(part, Html) else _text(part) for part in parts if part is not None)
    )


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    """A column whose name begins with # holds numbers."""
    kinds = ["number" if column.startswith("#") else "words" for column in columns]
    head = (
        tag("th", c.lstrip("#"), scope="col", class_=kind) for c, kind in zip(columns, kinds, strict=True)
    )
    body = (
        tag("tr", *(tag("td", cell, class_=kind) for cell, kind in zip(row, kinds, strict=True)))
        for row in rows
    )
    return tag("div", tag("table", tag("thead", tag("tr", *head)), tag("tbody", *body)), class_="table")


def _text(value: object) -> str:
    """Control characters are spelt out, so that none can reorder or hide its neighbours."""
    text = f"{value:,}" if type(value) is int else str(value)
    if not text.isprintable():
        text = "".join(
            " " if c.isspace() else c if c.isprintable() or c in _JOINERS else ascii(c)[1:-1] for c in text
        )
    return escape(text)
