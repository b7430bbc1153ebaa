"""Whole cases, each a question with its retrieved documents, from the data folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from boundary_core import Evidence
from lab.files import rows_of
from lab.reader.collection import HELD_OUT, real

PUBLIC = ("clapnq", "squad2", "squadmiss")
RETRIEVED = 5


class Case(NamedTuple):
    query: str
    evidence: list[Evidence]
    answerable: bool
    kind: str


def held_out(data: Path) -> Iterator[Case]:
    """The questions of the training sets that are kept out of training. These may be tuned on."""
    chunks, retrieved, sets = retrievable(data), rankings(data), real(data)
    for question in (question for name in HELD_OUT for question in sets[name].questions):
        row = retrieved[question.id]
        best = row["retrieved"][:RETRIEVED]
        answering, doubtful = (
            {place.chunk.id for place in side} for side in (question.answers, question.doubtful)
        )
        answerable = not answering.isdisjoint(best)
        if answerable or doubtful.isdisjoint(best):
            yield Case(row["query"], [chunks[each] for each in best], answerable, row["style"])
        closed = {chunks[each].metadata["source"] for each in answering | doubtful}
        rest = [chunks[each] for each in row["retrieved"] if chunks[each].metadata["source"] not in closed]
        if answerable and len(rest) >= RETRIEVED - 2:
            yield Case(row["query"], rest[:RETRIEVED], False, "withheld")


def retrievable(data: Path) -> dict[str, Evidence]:
    return {
        row["id"]: Evidence(id=row["id"], text=row["text"], metadata={"source": row["source"]})
        for row in rows_of(data / "handbooks/train-corpus.jsonl")
    }


def rankings(data: Path) -> dict[str, dict[str, Any]]:
    return {row["id"]: row for row in rows_of(data / "handbooks/train-questions.jsonl")}


def labelled(file: Path) -> Iterator[Case]:
    for row in rows_of(file):
        evidence = [Evidence(**document) for document in row["docs"]]
        yield Case(row["query"], evidence, row["label"] == "answerable", row.get("meta", {}).get("kind", ""))
