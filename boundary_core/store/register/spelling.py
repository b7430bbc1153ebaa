"""Sources match exactly, so an entry that is spelt otherwise than the index spells it has no effect."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote


class Spellings:
    """Finds the source that another is probably a different spelling of."""

    def __init__(self, sources: Iterable[str]) -> None:
        self._whole: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._endings: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for source in sources:
            parts = _parts(source)
            self._whole[parts].append(source)
            for start in range(len(parts)):
                self._endings[parts[start:]].append(source)

    def twin_of(self, source: str) -> str | None:
        """One that differs only in case, slashes, encoding or leading folders."""
        parts = _parts(source)
        shorter = (self._whole.get(parts[start:], ()) for start in range(1, len(parts)))
        groups = (self._endings.get(parts, ()), *shorter)
        return next((twin for group in groups for twin in group if twin != source), None)


def _parts(source: str) -> tuple[str, ...]:
    folded = unicodedata.normalize("NFKC", unquote(source)).casefold()
    return tuple(part for part in re.split(r"[/\\]", folded) if part not in ("", ".", ".."))
