"""Sets of documents, with questions whose answers are labelled by line. `text/README.md` has the formats."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from boundary_core.graders.reader.labels import label
from boundary_core.graders.reader.passages import Line, lines
from lab.files import lines_of, rows_of

TEXT = Path(__file__).with_name("text")
# Never trained on. They choose among models, and set the graders' thresholds.
HELD_OUT = ("osio", "rtd")


class Chunk(NamedTuple):
    title: str
    lines: tuple[Line, ...]
    id: str = ""


class Place(NamedTuple):
    chunk: Chunk
    span: Sequence[int]

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(self.chunk.lines[number].text for number in self.span)


class Question(NamedTuple):
    text: str
    answers: list[Place]
    # Places that half answer, which are taught neither as right nor as wrong.
    doubtful: list[Place]
    # What an unanswered question was written to resemble.
    near: Place | None = None
    id: str = ""


class Collection(NamedTuple):
    """No line answers one of these questions, except those that the question lists."""

    chunks: list[Chunk]
    questions: list[Question]


def titled(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each title of a file, with the lines under it."""
    for page in f"\n{path.read_text(encoding='utf-8')}".split("\n= ")[1:]:
        title, *written = page.strip().splitlines()
        yield title, written


def real(data: Path) -> dict[str, Collection]:
    """The data folder's handbooks, each with its own questions and ours."""
    chunks = defaultdict[str, dict[str, Chunk]](dict)
    for row in rows_of(data / "handbooks/train-corpus.jsonl"):
        name, number = row["id"].split("-")
        chunks[name][number] = Chunk(label({"source": row["source"]}), tuple(lines(row["text"])), row["id"])
    rows = {row["id"]: row for row in rows_of(data / "handbooks/train-questions.jsonl")}
    return {
        name: Collection([*numbered.values()], [*_labelled(name, numbered, rows), *_added(name, numbered)])
        for name, numbered in chunks.items()
    }


def invented_handbooks() -> Iterator[Collection]:
    for file in sorted(TEXT.glob("handbooks/*.txt")):
        pages = [*_pages(file)]
        yield Collection(
            [page.chunks[0] for page in pages], [each for page in pages for each in page.questions]
        )


def invented_pages() -> Iterator[Collection]:
    for file in sorted(TEXT.glob("pages/*.txt")):
        yield from _pages(file)


def _labelled(name: str, chunks: dict[str, Chunk], rows: dict[str, Any]) -> Iterator[Question]:
    for line in lines_of(TEXT / f"labels/{name}.txt"):
        number, _, places = line.partition(" ")
        row = rows[f"{name}-{number}"]
        near = chunks[row["near"].split("-")[1]] if row["near"] else None
        whole = near and Place(near, range(len(near.lines)))
        yield Question(row["query"], *_places(places, chunks), whole, row["id"])


def _added(name: str, chunks: dict[str, Chunk]) -> Iterator[Question]:
    for line in [] if name in HELD_OUT else lines_of(TEXT / f"questions/{name}.txt"):
        places, answered, unanswered = _parts(line)
        answers, doubtful = _places(places, chunks)
        yield from (Question(text, answers, doubtful) for text in answered if answers)
        yield from (Question(text, [], [], [*answers, *doubtful][0]) for text in unanswered)


def _pages(file: Path) -> Iterator[Collection]:
    for title, written in titled(file):
        parts = [*map(_parts, written)]
        texts = [text for text, _, _ in parts]
        chunk, questions = Chunk(title, tuple(lines("\n".join(texts)))), []
        for number, (_, answered, unanswered) in enumerate(parts):
            span = range(*(len(lines("\n".join(texts[:end]))) for end in (number, number + 1)))
            questions += [Question(text, [Place(chunk, span)], []) for text in answered if span]
            questions += [Question(text, [], [], Place(chunk, span)) for text in unanswered if span]
        yield Collection([chunk], questions)


def _parts(line: str) -> tuple[str, list[str], list[str]]:
    line, _, unanswered = line.partition(" !! ")
    subject, _, answered = line.partition(" >> ")
    return subject, [*filter(None, answered.split(" ;; "))], [*filter(None, unanswered.split(" ;; "))]


def _places(written: str, chunks: dict[str, Chunk]) -> tuple[list[Place], list[Place]]:
    answers: list[Place] = []
    doubtful: list[Place] = []
    for each in written.removeprefix("-").split():
        number, span = each.lstrip("~").split(".")
        first, _, last = span.partition("-")
        place = Place(chunks[number], range(len(chunks[number].lines))[int(first) : int(last or first) + 1])
        if not place.span:
            raise ValueError(f"There is no line {each}.")
        (doubtful if each.startswith("~") else answers).append(place)
    return answers, doubtful
