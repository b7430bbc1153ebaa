"""Cuts a document into passages that can be read alone, each under its title, heading and table header."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from html import unescape
from itertools import accumulate, groupby
from typing import NamedTuple

from boundary_core.evidence import Evidence
from boundary_core.graders.cancellation import raise_if_cancelled
from boundary_core.graders.reader.labels import LABEL_CHARACTERS, fields, label

PASSAGE_CHARACTERS = 560
_HEADER_CHARACTERS = 240
_LONGEST_LINE = 400
_MOST_CAPTIONS = 3
_CELL_END = re.compile(r"</t[dh]>", re.IGNORECASE)
_BLOCK_END = re.compile(r"</(tr|p|li|div|caption|h\d)>|<br ?/?>", re.IGNORECASE)
_ROW = re.compile(r"<tr\b[^<>]*>", re.IGNORECASE)
_HTML_HEADING = re.compile(r"<(h\d|caption)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][a-zA-Z0-9]*(\s[^<>]*)?/?>")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\)")
_WORD = re.compile(r"\w")
_RULE = re.compile(r"[-=|:+*~ ]*")
_MARKUP = re.compile(rf"{_TAG.pattern}|(?<=\])\([^()\s]*\)|&#?\w{{1,10}};")
_SENTENCE_END = re.compile(r"(?<=\S\S[.!?])\s+(?=[^a-z])")


class Excerpt(NamedTuple):
    # The title, and what the first line stands under.
    lead: str
    lines: tuple[str, ...]

    @property
    def title(self) -> str:
        return self.lead.partition(":")[0]

    @property
    def text(self) -> str:
        return " ".join(filter(None, (self.lead, *self.lines)))


class Line(NamedTuple):
    text: str
    # What a reader who starts at this line has missed: its heading, and its table's or list's first line.
    context: tuple[str, ...]


def passages_of(evidence: Sequence[Evidence]) -> list[Excerpt]:
    """The distinct passages of all the documents, in an order that does not depend on theirs."""
    documents, found = [], set[Excerpt]()
    for document in evidence:
        raise_if_cancelled()
        title, page = label(document.metadata), label(document.metadata, whole=False)
        if source := worded_lines(document.text):
            documents.append((page, title, source))
            if described := lines(fields(document.metadata)):
                found.update(passages(page, described))
    for page, title, source in documents:
        raise_if_cancelled()
        found.update(passages(title, source))
        if _is_row(source[0].text):
            # A splitter may have left the table's caption or header at the end of another chunk.
            endings = {_ending(other) for name, _, other in documents if name == page and other is not source}
            for ending in sorted(endings)[:_MOST_CAPTIONS]:
                found.update(passages(title, [Line(text, (*ending, *context)) for text, context in source]))
    return sorted(found)


def worded_lines(text: str) -> list[Line]:
    return [line for line in lines(text) if _WORD.search(line.text)]


def lines(text: str) -> list[Line]:
    """The sentences, list items and table rows of Markdown, HTML or plain text."""
    found: list[Line] = []
    heading = lead = header = ""
    for line in _plain_lines(text):
        raise_if_cancelled()
        is_row, is_item = _is_row(line), line[0] in "-*•" or line[0].isdigit()
        if line.startswith("#"):
            heading, lead = "", ""
        if not is_row:
            header = ""
        context = tuple(filter(None, (heading, lead if is_row or is_item else "", header)))
        for sentence in [line] if is_row else _SENTENCE_END.split(line):
            pieces = textwrap.wrap(sentence, _LONGEST_LINE) if len(sentence) > _LONGEST_LINE else [sentence]
            found += [Line(piece, context) for piece in pieces]
        if line.startswith("#"):
            heading = line[:LABEL_CHARACTERS]
        elif is_row:
            header = header or line[:_HEADER_CHARACTERS]
        elif not is_item:
            lead = found[-1].text[-LABEL_CHARACTERS:]
    return found


def passages(title: str, source: list[Line]) -> list[Excerpt]:
    """Runs of whole lines, of about equal length."""
    ends = [*accumulate(len(line.text) for line in source)]
    share = ends[-1] / math.ceil(ends[-1] / PASSAGE_CHARACTERS)
    runs = groupby(zip(source, ends, strict=True), lambda each: (each[1] - len(each[0].text) / 2) // share)
    return [excerpt(title, [line for line, _ in run]) for _, run in runs]


def excerpt(title: str, run: Sequence[Line]) -> Excerpt:
    lead = " ".join([*([f"{title}:"] if title else []), *run[0].context])
    return Excerpt(lead, tuple(line.text for line in run))


def without_markup(text: str) -> str:
    """With spaces for what `lines` leaves out, so that every word keeps its place."""

    def filler(found: re.Match[str]) -> str:
        meant = unescape(found[0])
        if meant == found[0] and meant.startswith("&"):  # no entity, as in "R&D;"
            return meant
        return (meant[0] if meant.isalpha() else " ") * len(found[0])

    return _MARKUP.sub(filler, text)


def _is_row(line: str) -> bool:
    return line.count("|") > 1


def _ending(source: list[Line]) -> tuple[str, ...]:
    """What would introduce a table that followed these lines."""
    last = source[-1]
    if _is_row(last.text):
        return last.context if last.context and _is_row(last.context[-1]) else (*last.context, last.text)
    return (*last.context, last.text[-LABEL_CHARACTERS:])


def _plain_lines(text: str) -> Iterator[str]:
    if _CELL_END.search(text):
        text = _ROW.sub("\n| ", _CELL_END.sub(" | ", re.sub(r">\s+<", "><", text)))
    text = _TAG.sub("", _HTML_HEADING.sub("\n# ", _BLOCK_END.sub("\n", text)))
    text = _LINK.sub(r"\1", unescape(text)).replace("**", "")
    # A line that goes on in lower case was only wrapped.
    text = re.sub(r"(?<=[a-z,]) ?\n ?(?=[a-z])", " ", text)
    for line in text.splitlines():
        line = " ".join(line.split())
        if not _RULE.fullmatch(line):
            yield re.sub("^#+", "#", line)
