"""Prints the published figures: `python -m lab.sufficiency.measure DATA_FOLDER`. Tune nothing on them."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib.resources import files
from itertools import pairwise
from pathlib import Path

from boundary_core import Evidence, Gate, Policy, Principal
from boundary_core.graders.sufficiency.lexical import LexicalSufficiency
from boundary_core.graders.sufficiency.model import ModelSufficiency
from lab.reader.collection import read
from lab.sufficiency.cases import PUBLIC, Case, held_out, labelled

_TEST = "handbooks/test-sufficiency.jsonl"
Scored = Sequence[tuple[Case, float]]


def rate(outcomes: Sequence[bool]) -> str:
    """With its 95% Wilson interval."""
    hits, count = sum(outcomes), len(outcomes)
    if not count:
        return "none"
    middle, half = hits + 1.92, 1.96 * (hits * (count - hits) / count + 0.96) ** 0.5
    low, high = ((middle + side * half) / (count + 3.84) for side in (-1, 1))
    return f"{hits / count:.1%} ({hits} of {count}; {max(low, 0):.0%} to {high:.0%})"


def summarise(name: str, scored: Scored) -> None:
    refused = [score < 0.5 for case, score in scored if case.answerable]
    caught = [score < 0.5 for case, score in scored if not case.answerable]
    balanced = (1 - sum(refused) / len(refused) + sum(caught) / len(caught)) / 2
    print(f"{name}: refused {rate(refused)}, caught {rate(caught)}, balanced accuracy {balanced:.3f}")


def break_down(scored: Scored) -> None:
    kinds = defaultdict(list)
    for case, score in scored:
        kinds["refused" if case.answerable else "caught", case.kind].append(score < 0.5)
    for (outcome, kind), stopped in sorted(kinds.items()):
        print(f"    {outcome}, {kind}: {rate(stopped)}")
    for low, high in pairwise([0, 0.2, 0.5, 0.8, 1]):
        inside = [case.answerable for case, score in scored if low <= score < high]
        print(f"    answerable among scores from {low} to {high}: {rate(inside)}")


def close_the_answering_page(file: Path) -> None:
    """The starter policy, for an asker who may read every retrieved page but those that answer."""
    starter = Policy.load(str(files("boundary_core.evaluation.starter") / "policy.yaml"))
    gate, asker = Gate(starter, audit=lambda line: None), Principal(id="u1", groups={"staff"})
    codes = []
    for row in (row for row in read(file) if row["label"] == "answerable"):
        pages = {each["id"]: each["metadata"]["source"] for each in row["docs"]}
        closed = {pages[each] for each in row["meta"]["answer_in"] if each in pages}
        if closed == set(pages.values()):
            continue
        documents = []
        for each in row["docs"]:
            access = {"status": "approved", "readers": ["board" if pages[each["id"]] in closed else "all"]}
            documents.append(Evidence(id=each["id"], text=each["text"], metadata=each["metadata"] | access))
        codes.append(str(gate.check(row["query"], documents, principal=asker).code))
    for code in Counter(codes):
        print(f"answering page closed, {code}: {rate([each == code for each in codes])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    sets = {"test handbooks": [*labelled(data / _TEST)], "held-out handbooks (tuned on)": [*held_out(data)]}
    sets |= {name: [*labelled(data / f"sufficiency-{name}.jsonl")] for name in PUBLIC}
    close_the_answering_page(data / _TEST)
    for use, grader in (("model", ModelSufficiency()), ("lexical", LexicalSufficiency())):
        for name, cases in sets.items():
            scored = [(case, grader.measure(case.query, case.evidence).score) for case in cases]
            summarise(f"{use}, {name}", scored)
            if use == "model" and name not in PUBLIC:
                break_down(scored)


if __name__ == "__main__":
    main()
