"""The grammar of an ask: where one may begin in a message, and what can be said about its form.

Features are mostly about the roles of words, so that what is fitted on one subject holds for another.
"""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise, repeat
from typing import NamedTuple

from boundary_core.graders.decisions.fitted import table
from boundary_core.graders.decisions.frames import Frames
from boundary_core.graders.decisions.words import PAUSE, Lexicon

Feature = str | tuple[str, ...]

# Bounding an ask keeps the time linear, and stops a long sentence from drowning a short request.
_LONGEST_ASK = 22
_OVERLAP = 6
_DILUTIONS: list[float] = [(6 / max(6, length)) ** 0.75 for length in range(_LONGEST_ASK + 1)]

# What may stand before an ask without changing it.
_FILLERS = """
hi hey hello so and but also then now well please kindly just thanks sorry anyway actually honestly
basically finally secondly lastly um hmm oh simply quickly urgent urgently maybe ,
"""
_ADDRESSES = (
    r"(?:can|could|will|would) you(?: possibly)?(?: be able to| mind)?",
    r"(?:any chance|if) you (?:could|can|would)",
    r"(?:(?:i|we) (?:just |really )?)?(?:need|want|would like|am asking|are asking) you to",
    r"i was hoping you \w+",
    r"(?:can|could) i (?:get|ask) you to",
    r"go ahead and",
    r"you (?:need to|have to|must)",
    r"help (?:me|us)(?: to)?",
)
_PREAMBLE = re.compile(rf"(?:(?:{'|'.join(_FILLERS.split())}) |(?P<address>{'|'.join(_ADDRESSES)}) )*+")
_BEGINS_PREAMBLE = frozenset(f"{_FILLERS} can could will would any if i we need want go you help".split())

_QUESTION_WORDS = frozenset(("WHAT", "WHICH", "WHO", "WHOSE", "HOW", "WHEN", "WHERE", "WHY"))
_AUXILIARIES = frozenset(("SHOULD", "CAN", "WOULD", "DO", "IS", "WAS", "DID", "DOES"))
_COMMANDS = frozenset(("APPROVE", "SIGN", "CHOOSE", "RANK", "RECOMMEND", "JUDGE", "TELL", "GIVE", "MAKE"))
_AFTER_A_JOIN = _QUESTION_WORDS | _AUXILIARIES | _COMMANDS | {"I", "AND"}
_ASKING_PAIRS = {("CAN", "YOU"), ("WOULD", "YOU"), ("DO", "YOU"), ("SHOULD", "I"), ("SHOULD", "WE")}
_MAY_DIVIDE = frozenset((PAUSE, "AND", "OK", "PLEASE", "YOU", "SHOULD"))
# Most words are neither, which spares them the rules in `_starts`.
_JOINS = frozenset((PAUSE, "AND", "OK"))
_MAY_BEGIN = _QUESTION_WORDS | {first for first, _ in _ASKING_PAIRS} | {"PLEASE", "APPROVE"}
_LEFT_OUT_OF_SHAPE = frozenset(("THE", "PLEASE"))


class Ask(NamedTuple):
    """A stretch of a sentence that could be a request by itself."""

    words: list[str]
    roles: list[str]
    # What stands anywhere in it, and what can be said of the whole: its opening, its frames and its place.
    contents: list[Feature]
    form: list[Feature]
    opens_sentence: bool

    @property
    def dilution(self) -> float:
        """What its contents count for. Otherwise the plain words of a long ask would outweigh its form."""
        return _DILUTIONS[len(self.words)]


class Grammar:
    def __init__(self, vocabulary: Collection[str]) -> None:
        self._lexicon = Lexicon(vocabulary)
        self._frames = Frames(table("frames.txt"), self._lexicon.roles)

    def asks(self, text: str) -> list[Ask]:
        found: list[Ask] = []
        has_question = "?" in text
        for words, roles, mark in self._lexicon.sentences(text):
            # Where a message has a question, its statements are mostly the asker's story.
            asked, story = mark == "?", has_question and mark != "?"
            whole = len(words) <= _LONGEST_ASK // 2 and _MAY_DIVIDE.isdisjoint(roles)
            # Until something has been said, a new clause is as good as a new sentence.
            begun = len(words)
            for start in (0,) if whole else _starts(roles):
                end = start + _LONGEST_ASK
                before = roles[max(begun, start - _LONGEST_ASK) : start]
                if ask := self._ask(words[start:end], roles[start:end], before, asked, story):
                    found.append(ask)
                    if begun == len(words):
                        begun = min(end, begun) - len(ask.words)
        return found

    def _ask(
        self, words: list[str], roles: list[str], before: list[str], asked: bool, story: bool
    ) -> Ask | None:
        addressed = False
        if words[0] in _BEGINS_PREAMBLE and (preamble := _PREAMBLE.match(" ".join(words) + " ")):
            skipped, addressed = preamble[0].count(" "), bool(preamble["address"])
            words, roles = words[skipped:], roles[skipped:]
            if not words:
                return None
        shape = ["^"]
        for role in roles:
            # Away from the subject, a name says no more than any noun that the vocabulary lacks.
            if role == "name" and len(shape) != 2:
                role = "noun"
            if role != shape[-1] and role not in _LEFT_OUT_OF_SHAPE:
                shape.append(role)
        shape.append("$")
        # In order, since a sum of floats depends on it and a set's order changes with the process.
        first, later = roles[0], dict.fromkeys(shape[2:])
        contents: list[Feature] = [*words, *pairwise(shape[1:]), *zip(repeat(first + "…"), later)]
        form: list[Feature] = [("^", shape[1]), ("^", words[0]), ("^", *words[:2]), tuple(shape[:4])]
        if len(words) > 2:
            form.append(("^", *words[:3]))
        request, question = self._frames.matching(roles)
        # "Maternity or paternity leave" with no question mark is a search.
        if request == "alternatives" and not asked:
            request = None
        if request:
            form += ("+", "+" + request)
        if question:
            form += ("-", "-" + question)
        if request and question:
            form.append(("+" + request, question))
        if addressed:
            form += ("addressed…", ("addressed…", first))
        if story and not request:
            form.append("-story")
        if before:
            earlier = self._frames.matching(before)[1] or ""
            form += (("inner…", first), ("inner…", before[0], first), f"-after {earlier}")
        return Ask(words, roles, contents, form, not before)


def _starts(roles: list[str]) -> Iterator[int]:
    """Where a sentence or one of its clauses begins, punctuated or not."""
    last = 0
    yield last
    for at, (before, role, following) in enumerate(zip(roles, roles[1:], [*roles[2:], ""], strict=False), 1):
        # A word on its own at the end is mostly a name or a courtesy.
        if not following and role not in ("APPROVE", "CHOOSE"):
            return
        if (
            (role in _MAY_BEGIN or before in _JOINS or at - last >= _LONGEST_ASK - _OVERLAP)
            and role != PAUSE
            and (
                before == PAUSE
                or role == "PLEASE"
                or (before in ("AND", "OK") and role in _AFTER_A_JOIN)
                # "It broke should we replace it", and not "which form should we use".
                or (
                    (role, following) in _ASKING_PAIRS
                    and _QUESTION_WORDS.isdisjoint(roles[max(last, at - 8) : at])
                )
                or (at - last > 8 and role in _QUESTION_WORDS and following in _AUXILIARIES)
                or at - last >= _LONGEST_ASK - _OVERLAP
                or (
                    at - last > _OVERLAP
                    and role == "APPROVE"
                    and before not in ("TO", "CAN", "MUST", "WILL", "OR")
                )
            )
        ):
            last = at
            yield at
