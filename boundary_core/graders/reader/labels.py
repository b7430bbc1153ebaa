"""A document's metadata as words, since the answering model is shown that too."""

import re
from collections.abc import Iterator, Mapping

LABEL_CHARACTERS = 160
_LONGEST_VALUE = 2000
_TITLE_KEY = re.compile(r"title|head|section|subject|caption|^name$", re.IGNORECASE)
_SOURCE_KEY = re.compile("source|file.?(name|path)|url", re.IGNORECASE)
_NOISE = re.compile(
    r"""^\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?$     # a timestamp, whose year is not the page's subject
    | ^-?\d+\.\d{3,}$                            # a score
    | \b(?=[a-f]*\d)[0-9a-f]{8,}(?:-[0-9a-f]{4,})*\b  # an identifier
    | \.[a-z]{2,4}$                              # a file's extension
    """,
    re.VERBOSE,
)


def label(metadata: Mapping[str, object], *, whole: bool = True) -> str:
    """A short title: the titles and headings, then the source and, if `whole`, as much else as fits."""
    values = sorted(_values(metadata), key=lambda item: _place(item[0]))
    parts = (
        f"{key} {text}" if text[0].isdigit() and " " not in text else text
        for key, text in values
        if whole or _names_the_page(key)
    )
    return ", ".join(dict.fromkeys(parts))[:LABEL_CHARACTERS]


def fields(metadata: Mapping[str, object]) -> str:
    """What else is said of the document, such as its owner or a summary, with one field on each line."""
    return "\n".join(
        f"{key.capitalize()}: {text}." for key, text in _values(metadata) if not _names_the_page(key)
    )


def _names_the_page(key: str) -> bool:
    return bool(_TITLE_KEY.search(key) or _SOURCE_KEY.search(key))


def _place(key: str) -> tuple[bool, ...]:
    return key.lower() != "title", not _TITLE_KEY.search(key), not _SOURCE_KEY.search(key)


def _values(metadata: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    # A store may return the keys in any order.
    for key, value in sorted(metadata.items(), key=lambda item: str(item[0])):
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, bool) or not isinstance(item, str | int | float):
                continue
            text = str(item)[:_LONGEST_VALUE]
            if _is_path(text):
                text = " ".join(re.split(r"[/\\]", text.rstrip("/"))[-2:])
            if text := " ".join(re.sub(r"[-_]", " ", _NOISE.sub("", text)).split()):
                yield str(key), text


def _is_path(text: str) -> bool:
    return ("/" in text or "\\" in text) and (" " not in text or "." in text[-5:])
