"""A message as sentences of words, each with the role that it plays in an ask."""

import re
from collections.abc import Collection, Iterator

from boundary_core.graders.decisions.fitted import table
from boundary_core.text.normalise import fold

PAUSE = ","
UNLISTED_ROLES = ("noun", "name", "verbed", "verbing", PAUSE)

_TOKEN = re.compile(r"[^\W_]+(?:'[a-z]+)?|[?!;\n\r\u2028。؟()\[\]{}<>|—–、/]|[.,:](?![0-9])|(?<=[ -])-(?= )")
_ENDS = frozenset(".?!;\n\r\u2028。؟")
_ABBREVIATIONS = frozenset(("mr", "mrs", "ms", "dr", "prof", "vs"))
_SHORT_FORMS = """
what's=what+is whats=what+is who's=who+is whos=who+is where's=where+is when's=when+is how's=how+is
it's=it+is that's=that+is thats=that+is there's=there+is he's=he+is hes=he+is she's=she+is shes=she+is
one's=one+is i'm=i+am im=i+am we're=we+are they're=they+are you're=you+are i've=i+have ive=i+have
we've=we+have i'd=i+would we'd=we+would you'd=you+would i'll=i+will we'll=we+will what'd=what+would
who'd=who+would u=you ur=your pls=please plz=please wanna=want+to
gonna=going+to gimme=give+me lemme=let+me shd=should shud=should shld=should shoud=should shuld=should
wat=what waht=what whta=what hwo=how teh=the wich=which whcih=which
"""
_SPELT_OUT = {
    **{short: full.split("+") for short, full in (entry.split("=") for entry in _SHORT_FORMS.split())},
    **{mark: [PAUSE] for mark in ":()[]{}<>|—–、-"},
}


def listed_roles() -> dict[str, str]:
    return {word: role for role, *words in reversed(table("roles.txt")) for word in words}


class Lexicon:
    """A word outside the vocabulary is taken for a name, since people often type without capitals."""

    def __init__(self, vocabulary: Collection[str]) -> None:
        listed = listed_roles()
        self.roles = {*listed.values(), *UNLISTED_ROLES}
        self._role = {word: _role_by_ending(word, "noun") for word in vocabulary} | listed | {PAUSE: PAUSE}
        for short in _SPELT_OUT:
            self._role.pop(short, None)
        self._meant = {
            typo: word
            for word, role in listed.items()
            if len(word) > 5 and role in ("SHOULD", "APPROVE", "APPROVAL", "CHOOSE", "RECOMMEND", "DESERVE")
            for typo in _typos(word)
        }

    def sentences(self, text: str) -> Iterator[tuple[list[str], list[str], str]]:
        """The words of each sentence, their roles, and the mark that ends it."""
        words: list[str] = []
        roles: list[str] = []
        known = self._role.get
        for token in _TOKEN.findall(fold(text)):
            if role := known(token):
                words.append(token)
                roles.append(role)
            elif token not in _ENDS:
                for word in _SPELT_OUT.get(token) or (self._respelt(token),):
                    words.append(word)
                    roles.append(known(word) or _role_by_ending(word, "name" if word.isalpha() else "noun"))
            elif words and words[-1] not in _ABBREVIATIONS:
                yield words, roles, token
                words, roles = [], []
        if words:
            yield words, roles, ""

    def _respelt(self, token: str) -> str:
        word = token.removesuffix("'s").replace("'", "")
        return word if word in self._role else self._meant.get(word, word)


def _typos(word: str) -> Iterator[str]:
    """With a letter dropped, doubled, swapped or written as a digit."""
    for at in range(1, len(word)):
        dropped = word[:at] + word[at + 1 :]
        yield dropped
        yield word[:at] + word[at] + word[at:]
        yield word[:at] + word[at + 1 : at + 2] + word[at] + word[at + 2 :]
    for letter, digit in zip("aeio", "4310", strict=True):
        yield word.replace(letter, digit)
    yield word.translate(str.maketrans("aeio", "4310"))
    yield word.replace("comm", "ccom")


def _role_by_ending(word: str, otherwise: str) -> str:
    if len(word) > 4 and word.endswith(("ed", "ing")):
        return "verbed" if word[-1] == "d" else "verbing"
    return otherwise
