"""Frames: the sentence patterns, written in the roles of words, by which an ask is known."""

import re
from collections.abc import Iterable, Sequence

_FIRST_SYMBOL = 0x100
_TERM = re.compile(r"[A-Za-z]+|,(?!\d)|…|\s+")


class Frames:
    """A frame is a regular expression with a role for each character. `…` stands for any words."""

    def __init__(self, lines: Iterable[Sequence[str]], roles: Iterable[str]) -> None:
        self._symbols = {role: chr(_FIRST_SYMBOL + n) for n, role in enumerate(sorted(set(roles)))}
        terms = {**self._symbols, "…": ".*?"}
        groups: dict[str, list[str]] = {}
        for name, *parts in lines:
            pattern = _TERM.sub(lambda term: "" if term[0].isspace() else terms[term[0]], " ".join(parts))
            if name.startswith("@"):
                terms[name[1:]] = f"(?:{pattern})"
            else:
                groups.setdefault(name, []).append(pattern.replace("(", "(?:").replace("(?:?", "(?"))
        self._requests, self._questions = (
            _Alternatives(
                [(name[1:], pattern) for name in groups if name[0] == sign for pattern in groups[name]]
            )
            for sign in "+-"
        )

    def matching(self, roles: Iterable[str]) -> tuple[str | None, str | None]:
        """The first frame of a request, and the first of a plain question, that these roles begin with."""
        symbols = "".join(map(self._symbols.__getitem__, roles))
        return self._requests.first(symbols), self._questions.first(symbols)


class _Alternatives:
    def __init__(self, named: Sequence[tuple[str, str]]) -> None:
        self._names = ["", *(name for name, _ in named)]
        # An empty group at the end tells which one matched. One at the start would keep `re` from
        # passing over an alternative by its first character.
        self._match = re.compile("|".join(f"(?:{pattern})()" for _, pattern in named)).match

    def first(self, symbols: str) -> str | None:
        found = self._match(symbols)
        return self._names[found.lastindex or 0] if found else None
