"""Prompts with nothing in them that gives a label away, and the key that leads back to their cases."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

from boundary_core import Evidence
from boundary_core.graders.llm import prompts
from boundary_core.graders.llm.tasks import EvidenceTask, QuestionTask
from lab.files import rows_of

Case = dict[str, Any]

HANDBOOKS = ("handbooks/test-sufficiency", "handbooks/test-conflict")
# How many cases of each label are drawn from each public set.
PUBLIC = {
    "sufficiency-squad2": 12,
    "sufficiency-squadmiss": 8,
    "sufficiency-clapnq": 10,
    "conflict-ramdocs": 12,
    "conflict-qacc": 8,
    "asked/decisions-hh-helpful": 15,
    "asked/decisions-se-travel-titles-bysa": 15,
}
FILE_BYTES = 100_000
HEADING = """\
This file holds {count} separate prompts. Answer each as if it were the only thing that you had been sent:
use nothing from another prompt. Write one line of JSON for each, in which `reply` is your whole reply,
as a string or as the JSON object itself:  {{"id": "<the prompt's id>", "reply": ...}}
"""


def draw(data: Path) -> Iterator[Case]:
    """Documents keep their text alone. An added passage's id, place and source would give it away."""
    for name in (*HANDBOOKS, *PUBLIC):
        cases = rows_of(data / f"{name}.jsonl")
        if name in PUBLIC:
            Random(0).shuffle(cases)
            labels = sorted({case["label"] for case in cases})
            cases = [c for label in labels for c in [c for c in cases if c["label"] == label][: PUBLIC[name]]]
        for case in cases:
            docs = [{"text": document["text"]} for document in case.get("docs", ())]
            yield {
                "set": name,
                "case": case["id"],
                "query": case["query"],
                "docs": docs,
                "label": case["label"],
            }


def prompt_of(case: Case) -> str:
    if not case["docs"]:
        return QuestionTask(case["query"]).prompt
    return EvidenceTask((), case["query"], [Evidence(**document) for document in case["docs"]]).prompt


def export(data: Path, folder: Path, key: Path) -> str:
    cases = [*draw(data)]
    Random(0).shuffle(cases)
    for number, case in enumerate(cases, 1):
        case |= {"id": f"p{number:03}", "prompts": prompts.DIGEST}
    folder.mkdir(parents=True, exist_ok=True)
    files = _deal(cases)
    for number, some in enumerate(files, 1):
        parts = (f"\n======== PROMPT {case['id']} ========\n{prompt_of(case)}\n" for case in some)
        text = HEADING.format(count=len(some)) + "".join(parts)
        (folder / f"prompts-{number:02}.txt").write_text(text, encoding="utf-8")
    key.write_text("".join(json.dumps(case) + "\n" for case in cases), encoding="utf-8")
    return f"{len(cases)} prompts are in {len(files)} files in {folder}. Keep {key} from the model."


def _deal(cases: Sequence[Case]) -> list[list[Case]]:
    """A question that comes twice, with its answer and without, goes into two files."""
    sizes = {case["id"]: len(prompt_of(case).encode()) for case in cases}
    files: list[list[Case]] = [[] for _ in range(sum(sizes.values()) // FILE_BYTES + 1)]
    for case in cases:
        min(
            files,
            key=lambda file: (
                any(other["query"] == case["query"] for other in file),
                sum(sizes[other["id"]] for other in file),
            ),
        ).append(case)
    return files
