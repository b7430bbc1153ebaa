"""Prints the published figures. Nothing is to be tuned on them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from boundary_core import Evidence, Gate, Policy, Principal
from boundary_core.graders.sufficiency.lexical import LexicalSufficiency
from boundary_core.graders.sufficiency.model import ModelSufficiency
from lab.files import rows_of
from lab.rates import show
from lab.sufficiency.cases import PUBLIC, Case, labelled

_TEST = "handbooks/test-sufficiency.jsonl"
Scored = Sequence[tuple[Case, float]]


def summarise(name: str, scored: Scored, *, by_kind: bool) -> None:
    refused = [score < 0.5 for case, score in scored if case.answerable]
    caught = [score < 0.5 for case, score in scored if not case.answerable]
    print(f"{name}: balanced accuracy {(1 - fmean(refused) + fmean(caught)) / 2:.3f}")
    show("refused", refused)
    show("caught", caught)
    if by_kind:
        _break_down(scored)


def _break_down(scored: Scored) -> None:
    kinds = defaultdict(list)
    for case, score in scored:
        kinds["refused" if case.answerable else "caught", case.kind].append(score < 0.5)
    for (outcome, kind), stopped in sorted(kinds.items()):
        show(f"{outcome}, {kind}", stopped)
    for low, high in pairwise([0, 0.2, 0.5, 0.8, 1]):
        inside = [case.answerable for case, score in scored if low <= score < high or score == high == 1]
        show(f"answerable, of those that score from {low} to {high}", inside)


def close_the_answering_page(file: Path) -> None:
    """The starter policy, for an asker who may read every retrieved page but those that answer."""
    starter = Policy.load(str(files("boundary_core.evaluation.starter") / "policy.yaml"))
    gate, asker = Gate(starter, audit=lambda line: None), Principal(id="u1", groups={"staff"})
    codes = []
    for row in (row for row in rows_of(file) if row["label"] == "answerable"):
        pages = {each["id"]: each["metadata"]["source"] for each in row["docs"]}
        closed = {pages[each] for each in row["meta"]["answer_in"] if each in pages}
        if closed == set(pages.values()):
            continue
        documents = []
        for each in row["docs"]:
            access = {"status": "approved", "readers": ["board" if pages[each["id"]] in closed else "all"]}
            documents.append(Evidence(id=each["id"], text=each["text"], metadata=each["metadata"] | access))
        codes.append(str(gate.check(row["query"], documents, principal=asker).code))
    print("The answering page is closed")
    for code in Counter(codes):
        show(code, [each == code for each in codes])


def report(data: Path) -> None:
    sets = {"test handbooks": [*labelled(data / _TEST)]}
    sets |= {name: [*labelled(data / f"sufficiency-{name}.jsonl")] for name in PUBLIC}
    close_the_answering_page(data / _TEST)
    for use, grader in (("model", ModelSufficiency()), ("lexical", LexicalSufficiency())):
        for name, cases in sets.items():
            scored = [(case, grader.measure(case.query, case.evidence).score) for case in cases]
            summarise(f"{use}, {name}", scored, by_kind=use == "model" and name not in PUBLIC)
