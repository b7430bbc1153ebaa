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
        self._patterns = [
            re.compile(
                "|".join(f"(?P<{name[1:]}>{'|'.join(groups[name])})" for name in groups if name[0] == sign)
            )
            for sign in "+-"
        ]

    def matching(self, roles: Iterable[str]) -> tuple[str | None, str | None]:
        """The first frame of a request, and the first of a plain question, that these roles begin with."""
        symbols = "".join(map(self._symbols.__getitem__, roles))
        request, question = self._patterns[0].match(symbols), self._patterns[1].match(symbols)
        return request and request.lastgroup, question and question.lastgroup
