"""What each document says in answer to a question, and where in its text it says so."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from boundary_core.evidence import Evidence
from boundary_core.graders.base import Span
from boundary_core.graders.cancellation import raise_if_cancelled
from boundary_core.graders.reader.labels import label
from boundary_core.graders.reader.passages import Line, passages, without_markup, worded_lines
from boundary_core.graders.reader.reader import Reader

_MOST_READ = 3  # passages of each document
_SHORT_REPLY = 4  # words
_WORD = re.compile(r"\d+(?:[.,:]\d+)*|[^\W\d]+")
# Neither markup nor an entity such as "&eacute;" changes a text's run of these.
_PLAIN = re.compile(r"[A-Za-z0-9]")
_ITEM_NUMBER = re.compile(r"^\d+[.)] (?=\w)")
_MERE_HEADING = re.compile(r"#[^\d.]*")


class Statement(NamedTuple):
    document: Evidence
    # The document's lines up to the one that the model takes for the answer.
    lines: Sequence[Line]
    # The logit that its passage answers.
    answers: float

    @property
    def line(self) -> Line:
        return self.lines[-1]

    @property
    def text(self) -> str:
        """A row, a list's item or a bare "Yes." means little without what it stands under."""
        text, context = self.line
        if len(text.split()) <= _SHORT_REPLY and len(self.lines) > 1 and self.lines[-2].text.endswith("?"):
            return f"{self.lines[-2].text} {text}"
        return text if text[0].isalpha() and "|" not in text else " ".join([*context[-1:], text])


def statements(reader: Reader, question: str, evidence: Sequence[Evidence]) -> list[Statement]:
    """One for each distinct document with any words, the likeliest answer first. Their order has no say."""
    distinct: dict[tuple[str, str], Evidence] = {}
    for document in sorted(evidence, key=lambda document: document.id):
        distinct.setdefault((document.text, label(document.metadata)), document)
    found = []
    for (text, title), document in sorted(distinct.items()):
        raise_if_cancelled()
        if source := worded_lines(text):
            cut = passages(title, source)
            reading = reader.best(question, cut, _MOST_READ)
            before = sum(len(passage.lines) for passage in cut[: cut.index(reading.passage)])
            marked = _marked(reading.passage.lines, reading.marks)
            found.append(Statement(document, source[: before + marked + 1], reading.answers))
    return sorted(found, key=lambda statement: -statement.answers)


def _marked(lines: Sequence[str], marks: Sequence[float]) -> int:
    """A heading that only says where the answer is, is the last choice."""
    return max(range(len(lines)), key=lambda at: (not _MERE_HEADING.fullmatch(lines[at]), marks[at]))


def span_of(statement: Statement, beside: Statement) -> Span:
    """The figures that the other statement lacks, or else the line, or else the document."""
    text, theirs = without_markup(statement.document.text), _WORD.findall(beside.line.text)
    start, end = _located(statement.lines, text)
    line = [word for word in _WORD.finditer(text) if word.end() > start and word.start() < end]
    words = [word for word in line if word[0][0].isdigit() and word[0] not in theirs] or line
    ends = (words[0].start(), words[-1].end()) if words else (0, len(text))
    return Span(statement.document.id, *ends)


def _located(lines: Sequence[Line], text: str) -> tuple[int, int]:
    """Where the last of the lines is in the text. Those before it tell it from an earlier one like it."""
    places = [found.start() for found in _PLAIN.finditer(text)]
    written, start, end = "".join(text[place] for place in places), -1, 0
    for line in lines:
        wanted = "".join(_PLAIN.findall(_ITEM_NUMBER.sub("", line.text)))
        start = written.find(wanted, end) if wanted else -1
        end = end if start < 0 else start + len(wanted)
    return (0, 0) if start < 0 else (places[start], places[end - 1] + 1)
