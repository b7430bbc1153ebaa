"""The grammar of an ask: where one may begin in a message, and what can be said about its form.

Features are mostly about the roles of words, so that what is fitted on one subject holds for another.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import repeat
from typing import NamedTuple

from boundary_core.graders.decisions.fitted import table
from boundary_core.graders.decisions.frames import Frames
from boundary_core.graders.decisions.text import without_accents

Feature = str | tuple[str, ...]

_END, _PAUSE = ".", ","
_LONGEST_ASK = 22
_NOUNS = frozenset(("noun", "nouns", "name", "number"))
_UNLISTED = ("noun", "name", "verbed", "verbing", _PAUSE)
_SILENT = frozenset(("THE", "PLEASE"))


def _phrases(table: str) -> dict[str, tuple[str, ...]]:
    pairs = (entry.partition("=") for entry in table.split())
    return {short: tuple(filter(None, full.split("+"))) for short, _, full in pairs}


_SPELT_OUT = _phrases(
    """
    what's=what+is whats=what+is who's=who+is whos=who+is where's=where+is when's=when+is how's=how+is
    it's=it+is that's=that+is thats=that+is there's=there+is he's=he+is hes=he+is she's=she+is shes=she+is
    i'm=i+am im=i+am we're=we+are they're=they+are you're=you+are i've=i+have ive=i+have we've=we+have
    i'd=i+would we'd=we+would you'd=you+would i'll=i+will we'll=we+will let's=lets what'd=what+would
    who'd=who+would one's=one+is u=you ur=your r=are pls=please plz=please shd=should shld=should wat=what
    wanna=want+to gonna=going+to gimme=give+me lemme=let+me
    """
)
# What may stand before an ask without changing it.
_FILLERS = frozenset(
    """
    hi hey hello so and but also then now well please kindly just thanks sorry anyway actually honestly
    basically finally second secondly first lastly um hmm oh simply quickly urgent urgently maybe
    """.split()  # noqa: SIM905
)
_ADDRESS = re.compile(
    r"(?:(?:can|could|will|would) you (?:please |kindly |just |possibly |maybe )*+(?:be able to |mind )?"
    r"|(?:i|we) (?:just |really )?(?:need|want|would like|am asking|are asking) you to |need you to "
    r"|go ahead and |you (?:need|have) to |you must |help (?:me|us) (?:to )?)"
)
_OPENERS = frozenset(("SHOULD", "CAN", "WOULD", "DO", "IS", "WAS", "DID", "DOES", "WHO", "WHICH", "WHAT"))
_VERBS = frozenset(("APPROVE", "SIGN", "CHOOSE", "RANK", "RECOMMEND", "JUDGE", "TELL", "GIVE", "MAKE"))
_AFTER_A_JOIN = _OPENERS | _VERBS | {"HOW", "WHOSE", "PLEASE", "AND"}
_QUESTION_WORDS = frozenset(("WHAT", "WHICH", "WHO", "WHOSE", "HOW", "WHEN", "WHERE", "WHY"))
_MAY_START = frozenset((_PAUSE, "AND", "PLEASE", "YOU", "WE", "I", "OK"))

_TOKEN = re.compile(r"[^\W_]+(?:'[a-z]+)?|[?!;\n\r\u2028。؟]|[.,:](?![0-9])|[()\[\]{}<>|—–、/]| -+ ")
_PUNCTUATION = {
    **dict.fromkeys(".?!;\n\r\u2028。؟", _END),
    **dict.fromkeys((*",:()[]{}<>|—–、", " - ", " -- "), _PAUSE),
}


class Ask(NamedTuple):
    """A stretch of a sentence that could be a request by itself."""

    words: list[str]
    features: list[Feature]


def listed_roles() -> dict[str, str]:
    return {word: role for role, *words in reversed(table("roles.txt")) for word in words}


class Grammar:
    def __init__(self, vocabulary: Collection[str]) -> None:
        roles = listed_roles()
        self._frames = Frames(table("frames.txt"), {*roles.values(), *_UNLISTED})
        self._roles = {**{word: _role_by_ending(word) for word in vocabulary}, **roles}
        self._roles[_PAUSE] = _PAUSE
        for short in _SPELT_OUT:
            self._roles.pop(short, None)
        self._meant = {typo: word for word in roles if len(word) > 5 for typo in _typos(word)}

    def asks(self, text: str) -> Iterator[Ask]:
        words: list[str] = []
        roles: list[str] = []
        known = self._roles.get
        for token in _TOKEN.findall(without_accents(text).lower()):
            if role := known(token):
                words.append(token)
                roles.append(role)
            elif _PUNCTUATION.get(token) == _END:
                if words and words[-1] in ("mr", "mrs", "ms", "dr", "vs"):
                    continue
                yield from _asks_of_sentence(words, roles, self._frames)
                words, roles = [], []
            else:
                for word in self._respelt(token):
                    words.append(word)
                    roles.append(known(word) or _role_of_unknown(word))
        yield from _asks_of_sentence(words, roles, self._frames)

    def _respelt(self, token: str) -> tuple[str, ...]:
        if token in _SPELT_OUT:
            return _SPELT_OUT[token]
        if token in _PUNCTUATION or token[0] == " ":
            return (_PAUSE,)
        if token == "/":
            return ("or",)
        if token.endswith("'s"):
            return (token[:-2],)
        token = token.replace("'", "")
        return (token if token in self._roles else self._meant.get(token, token),)


def _typos(word: str) -> Iterator[str]:
    for at in range(1, len(word)):
        yield word[:at] + word[at + 1 :]
        yield word[:at] + word[at] + word[at:]
        yield word[:at] + word[at + 1 : at + 2] + word[at] + word[at + 2 :]


def _role_by_ending(word: str) -> str:
    if len(word) > 4:
        if word.endswith("ed"):
            return "verbed"
        if word.endswith("ing"):
            return "verbing"
    return "noun"


def _role_of_unknown(word: str) -> str:
    if not word.isalpha():
        return "noun"
    role = _role_by_ending(word)
    return "name" if role == "noun" else role


def _asks_of_sentence(words: list[str], roles: list[str], frames: Frames) -> Iterator[Ask]:
    if not words:
        return
    starts = [0]
    if len(words) > _LONGEST_ASK or not _MAY_START.isdisjoint(roles):
        starts += _inner_starts(roles)
    for start in starts:
        end = start + _LONGEST_ASK
        if ask := _ask(words[start:end], roles[start:end], roles[max(0, start - 10) : start], frames):
            yield ask


def _inner_starts(roles: list[str]) -> Iterator[int]:
    last = 0
    for at in range(1, len(roles)):
        before, role = roles[at - 1], roles[at]
        following = roles[at + 1] if at + 1 < len(roles) else ""
        if role == _PAUSE:
            continue
        if (
            before == _PAUSE
            or (before in ("AND", "OK") and role in _AFTER_A_JOIN)
            or role == "PLEASE"
            or (role in ("CAN", "WOULD", "DO") and following == "YOU" and _is_new(roles, last, at))
            or (role == "SHOULD" and following in ("I", "WE") and _is_new(roles, last, at))
            or (at - last > 8 and role in ("WHO", "WHICH", "WHAT") and following in _OPENERS)
            or at - last >= _LONGEST_ASK - 6
        ):
            last = at
            yield at


def _is_new(roles: list[str], last: int, at: int) -> bool:
    """Tells "it broke should we replace it" from "which form should we use"."""
    return _QUESTION_WORDS.isdisjoint(roles[max(last, at - 8) : at])


def _ask(words: list[str], roles: list[str], before: list[str], frames: Frames) -> Ask | None:
    features: list[Feature] = []
    skipped = 0
    while skipped < len(words):
        if words[skipped] in _FILLERS or words[skipped] == _PAUSE:
            skipped += 1
        elif address := _ADDRESS.match(" ".join(words[skipped : skipped + 8]) + " "):
            skipped += address[0].count(" ")
            features = ["<addressed>"]
        else:
            break
    else:
        return None
    if skipped:
        words, roles = words[skipped:], roles[skipped:]
    shape = ["^"]
    for role in roles:
        if role not in _SILENT and not (role == shape[-1] and role in _NOUNS):
            shape.append(role)
    shape += ("$", "$")
    first = "THE" if roles[0] == "THE" else shape[1]
    opening = f"{first} {shape[2]}"
    if features:
        features.append(("<addressed>", first))
    present = set(shape[2:])
    features += set(words)
    features += present
    features += set(zip(words, words[1:]))
    features += set(zip(shape, shape[1:]))
    features += zip(shape, shape[1:], shape[2:])
    features += zip(repeat(first + " …"), present)
    features += zip(repeat(opening + " …"), present)
    features += (("^", words[0]), ("^", *words[:2]), tuple(shape[:4]))
    request, question = frames.matching(roles)
    if request:
        features += ("+", "+" + request)
    if question:
        features += ("-", "-" + question)
        if request:
            features.append(("+" + request, question))
    if before:
        features += ("<inner>", ("<inner>", first))
        features += zip(repeat("<after>"), set(before))
    return Ask(words, features)
