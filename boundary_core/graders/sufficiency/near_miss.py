"""Years, versions and sequels that a question names and its evidence does not."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from boundary_core.graders.base import Measurement
from boundary_core.graders.sufficiency.terms import STOP_WORDS, fold, stem, terms, word_set

NEAR_MISS = Measurement(0.2, detail="The question names a year, version or sequel that no passage names.")

_CLAUSE = re.compile(r"[?!;\n]|[.,:]\s|\s(?=(?:and|but|so|if|because|since|what|how)\s)", re.IGNORECASE)
_TOKEN = re.compile(r"[$€£¥#]?\d+(?:[.,:/-]\d+)*(?:[a-zA-Z]+|%)?|[^\W\d_]+")
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
_YEAR_RANGE = re.compile(r"(?<!\d)((?:1[5-9]|20)\d\d) ?(?:[-–/]+|to|and|until) ?(\d\d(?:\d\d)?)(?!\d)")
_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_EDITION = re.compile(r"\d{1,2}(?:\.\d{1,3}){0,3}")
_ASKER = word_set("i im ive my we our me")
_ASKING = word_set("what whats how when where which who why can could do does did is are am will may should")
_SERIES = word_set("v version release season series part episode volume edition revision rev generation")
_MONTHS = word_set(
    """january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec"""
)
# After one of these, a number says where the asker stands on a scale that the evidence may give as a range.
_SCALES = word_set("age aged band day grade level tier week month year step floor room top last first next")
_UNITS = word_set(
    """am pm day week month year hour hr minute min night time percent euro eur usd gbp chf dollar pound km kg
    mile gb mb people children person"""
)
_SPELLED = {
    word: str(value)
    for names in (
        "one two three four five six seven eight nine ten eleven twelve",
        "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth",
    )
    for value, word in enumerate(names.split(), 1)
}
_ROMAN = {
    word: str(value) for value, word in enumerate(["ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"], 2)
}
del _ROMAN["v"]  # far more often "version" or "versus"


def names_what_is_absent(query: str, texts: Sequence[str]) -> bool:
    """Whether the question is about a year, version or sequel that none of the texts names."""
    clauses = [_TOKEN.findall(clause) for clause in _CLAUSE.split(unicodedata.normalize("NFKC", query))]
    clauses = [tokens for tokens in clauses if tokens]
    if not any(token[0].isdigit() or token.lower() in _ROMAN for tokens in clauses for token in tokens):
        return False
    evidence = fold("\n".join(texts))
    years, numbers, topics = _years_named(evidence), _numbers_named(evidence), terms(evidence)
    for tokens in clauses:
        lowered = [token.lower() for token in tokens]
        personal = not _ASKER.isdisjoint(lowered)
        # "I joined in 2019" is the asker's case, and "can I carry leave into 2027" suits an undated rule.
        year_matters = not personal or (bool(years) and not _ASKING.isdisjoint(lowered[:2]))
        if year_matters and any(year not in years for year in _years_asked(lowered)):
            return True
        if any(edition not in numbers for edition in _editions_asked(tokens, topics, personal)):
            return True
    return False


def _years_named(text: str) -> set[int]:
    years = {int(year) for year in _YEAR.findall(text)}
    for first, last in set(_YEAR_RANGE.findall(text)):
        years.update(range(int(first), min(int(first[: 4 - len(last)] + last), int(first) + 30) + 1))
    return years


def _numbers_named(text: str) -> set[str]:
    """Version 3.2.1 also names 3.2 and 3, and "II" and "second" name 2."""
    numbers = {_SPELLED.get(word) or _ROMAN.get(word, "") for word in re.findall(r"[a-z]+", text)}
    for number in _NUMBER.findall(text):
        parts = number.split(".")[:4]
        numbers.update(".".join(parts[:length]) for length in range(1, len(parts) + 1))
    return numbers


def _counts_something(following: str) -> bool:
    return following in _UNITS or following.removesuffix("s") in _UNITS or following in _MONTHS


def _years_asked(tokens: list[str]) -> Iterator[int]:
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        amount = before in _UNITS - {"year"} or _counts_something(after)
        bound = before in ("before", "after", "over", "under", "above", "below", "than", "since")
        if _YEAR.fullmatch(token) and not amount and not bound:
            yield int(token)


def _editions_asked(tokens: list[str], topics: set[str], personal: bool) -> Iterator[str]:
    for position in range(1, len(tokens)):
        name, token = tokens[position - 1], tokens[position].lower()
        number, before = _ROMAN.get(token, token), fold(name)
        after = tokens[position + 1].lower() if position + 1 < len(tokens) else ""
        if not _EDITION.fullmatch(number) or _counts_something(after):
            continue
        if before in _SERIES:
            yield number.removesuffix(".0")
        elif stem(before) in topics and not any(before in kind for kind in (STOP_WORDS, _MONTHS, _SCALES)):
            proper = name != name.lower() and position > 1
            plural_follows = after.endswith("s") and after not in STOP_WORDS
            if proper or not (personal or plural_follows):
                yield number.removesuffix(".0")
