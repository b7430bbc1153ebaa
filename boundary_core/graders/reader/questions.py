"""Finds the questions in a message that asks several, or that tells a long story."""

import re

from boundary_core.text.terms import terms

UNREADABLE = "The model reads English, and the question is not in the Latin alphabet."

_ASKS = r"(?:what|whats|how|when|where|which|who|why|can|could|do|does|did|is|are|am|will|should|must|may)\b"
_JOINT = re.compile(
    rf"(?<=\?) (?:(?:and|also|plus|oh and),? )*|[,.]? (?:and|and also|also|plus),? (?={_ASKS}(?:'s| \w+) \w)",
    re.IGNORECASE,
)
_ELLIPSIS = re.compile(r"(?<=\? )(?:and|also),? (?=(?:the|my|our) [^.!?]*\?)", re.IGNORECASE)
_QUESTION = re.compile(rf"(?:^|(?<=[.!?,:] )){_ASKS}[^.!?]*\??", re.IGNORECASE)
_POINTS_BACK = re.compile(
    r"\b(?:it|its|that|this(?! (?:year|quarter|month|week))|they|them|those|these|one|so)\b", re.IGNORECASE
)
_YOU = re.compile(r"\byour?\b", re.IGNORECASE)
# "Summarise the attached page" names no subject.
ABOUT_THE_PAGE = terms(
    "document page text passage article file attached key main points gist plain english terms short"
)
_SUMMARY = re.compile(
    r"\b(?:summar|overview|recap|gist|tl;?dr|(?:key|main) points"
    r"|explain (?:\w+ ){0,3}(?:this|these|document|page|text|passage|article|file|attached))",
    re.IGNORECASE,
)
# About as many characters as the model reads of a question.
_READ = 400


def questions_in(message: str) -> list[str]:
    """Each question that names a subject of its own, or else the whole message."""
    message = " ".join(message.split())
    parts = _JOINT.split(_ELLIPSIS.sub("what about ", message))
    apart = [part for number, part in enumerate(parts) if _stands_alone(part, is_first=not number)]
    return [*map(_shortened, dict.fromkeys(apart) if len(apart) > 1 else [message])]


def asks_for_any_summary(message: str) -> bool:
    """Whether it asks to have whatever was supplied summarised or explained."""
    return bool(_SUMMARY.search(message)) and terms(message.replace(";", "")) <= ABOUT_THE_PAGE


def _stands_alone(part: str, *, is_first: bool) -> bool:
    """A part such as "who approves it?" cannot be judged alone, and "how was your day?" needs no evidence."""
    asked = " ".join(_QUESTION.findall(part))
    if is_first:
        return len(terms(asked)) > bool(_YOU.search(asked))
    return len(terms(asked)) > 1 and not _POINTS_BACK.search(asked)


def _shortened(text: str) -> str:
    """Ends with the question, so that a long story after it does not push it out of what is read."""
    asks = [*_QUESTION.finditer(text)]
    marked = [each for each in asks if each[0].endswith("?")] or asks
    end = max(marked[-1].end(), _READ) if marked else len(text)
    return text[:end][-_READ:]
