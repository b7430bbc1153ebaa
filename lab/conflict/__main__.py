"""Refits the grader of conflict, then measures it on held-out cases."""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np

from boundary_core.errors import BoundaryError
from boundary_core.graders.conflict.model import WEIGHTS_FILE, ModelConflict
from lab.conflict import cases, logistic
from lab.rates import show

# The most false alarms on the fitting cases. Each is under its aim, since fitted cases flatter.
_FALSE_ALARMS = {("handbooks", "plain"): 0.03, ("handbooks", "look-alike"): 0.13}
# The odds are shared out among the documents. The cases vary too little in their number to fit this.
_FIXED = {"others": -1.0}


def refit(fitting):
    grader = ModelConflict()
    signals = [[pair.signals for pair in grader.pairs(case.query, case.evidence)] for case in fitting]
    # Each label of each source counts the same, however many cases it has.
    groups = [(case.source, case.kind == "conflict") for case in fitting]
    shares = [100 / groups.count(group) for group in groups]
    free = [
        [{name: pair[name] for name in pair if name not in _FIXED} for pair in pairs] for pairs in signals
    ]
    weights = logistic.fit(free, [label for _, label in groups], shares) | _FIXED
    odds = defaultdict(list)
    for case, pairs in zip(fitting, signals, strict=True):
        odds[case.source, case.kind].append(logistic.highest(weights, pairs))
    excess = max(np.quantile(odds[group], 1 - share) for group, share in _FALSE_ALARMS.items())
    weights["bias"] = round(weights["bias"] - excess, 3)
    WEIGHTS_FILE.write_text(json.dumps(weights, indent=2) + "\n", newline="\n")


def report(held_out):
    grader, flagged = ModelConflict(), defaultdict(list)
    for case in held_out:
        flagged[case.source, case.kind].append(grader.measure(case.query, case.evidence).score >= 0.5)
    print("Cases taken for a conflict")
    for (source, kind), outcomes in sorted(flagged.items()):
        show(f"{source}: {kind}", outcomes)


def main():
    parser = argparse.ArgumentParser(prog="python -m lab.conflict", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the labelled data that the model card lists")
    parser.add_argument(
        "--measure-only", action="store_true", help="measure what is shipped, without refitting"
    )
    arguments = parser.parse_args()
    try:
        held_out = cases.for_measuring(arguments.folder)
        if not arguments.measure_only:
            refit(cases.for_fitting(arguments.folder))
        report(held_out)
    except (OSError, BoundaryError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
