"""Labelled cases of conflict, and the line between those that are fitted to and those that measure."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import yaml

from boundary_core.evidence import Evidence
from lab.files import lines_of, rows_of
from lab.reader.collection import HELD_OUT
from lab.sufficiency import cases as sufficiency

TEXT = Path(__file__).parent / "text"
_ADDED = {"conflict": "conflict", "consistent": "look-alike"}


class Passages(NamedTuple):
    source: str
    # "conflict", "look-alike" (a passage was added that does not conflict) or "plain".
    kind: str
    query: str
    evidence: list[Evidence]


def for_fitting(data: Path) -> list[Passages]:
    """The reader was trained on none of these. The public sets are share-alike, so they only measure."""
    return [*_held_out_handbooks(data), *_short("fit")]


def for_measuring(data: Path) -> list[Passages]:
    return [
        *_whole(data / "handbooks/test-conflict.jsonl", "handbooks", _ADDED),
        *_whole(data / "handbooks/test-sufficiency.jsonl", "handbooks", {"answerable": "plain"}),
        *_public(data, "ramdocs"),
        *_public(data, "qacc"),
        *_short("held-out"),
    ]


def _held_out_handbooks(data: Path) -> Iterator[Passages]:
    plain = {case.query: case.evidence for case in sufficiency.held_out(data) if case.answerable}
    yield from (Passages("handbooks", "plain", *case) for case in plain.items())
    added = [
        (row["question"], row["label"], row["text"]) for row in rows_of(data / "handbooks/train-pairs.jsonl")
    ]
    for name in HELD_OUT:
        # A line is "QUESTION LABEL KIND | PASSAGE". All are model-written and model-labelled.
        for line in lines_of(TEXT / f"{name}.txt"):
            about, _, text = line.partition(" | ")
            number, label, _ = about.split()
            added.append((f"{name}-{number}", label, text))
    rows = sufficiency.rankings(data)
    for question, label, text in added:
        if question.startswith(HELD_OUT) and (query := rows[question]["query"]) in plain:
            yield Passages(
                "handbooks", _ADDED[label], query, [*plain[query], Evidence(id="added", text=text)]
            )


def _whole(file: Path, source: str, kinds: dict[str, str]) -> Iterator[Passages]:
    for row in rows_of(file):
        if row["label"] in kinds:
            yield Passages(
                source, kinds[row["label"]], row["query"], [Evidence(**each) for each in row["docs"]]
            )


def _public(data: Path, source: str) -> Iterator[Passages]:
    cases = _whole(data / f"conflict-{source}.jsonl", source, {"conflict": "conflict", "consistent": "plain"})
    # The other half was read during development.
    return (case for case in cases if crc32(case.query.encode()) % 2)


def _short(name: str) -> Iterator[Passages]:
    for entry in yaml.safe_load((TEXT / f"{name}.yaml").read_bytes()):
        for key, kind in {"agrees": "look-alike", "aside": "look-alike", "differs": "conflict"}.items():
            evidence = [Evidence(id=each, text=entry[each]) for each in ("text", key)]
            yield Passages("short", kind, entry["question"], evidence)
