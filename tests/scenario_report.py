"""Runs the scenarios and writes a page that a person can read: python -m tests.scenario_report FILE"""

import sys
from pathlib import Path

from boundary_core import __version__
from boundary_core.reasons import PRINCIPLES
from tests.scenarios import POLICY, SCENARIOS
from tests.support import QUERY, TEXT, make_gate


def row(scenario):
    calls = []
    gate, _ = make_gate(POLICY)
    decision = gate.run(
        QUERY, scenario.docs, lambda *given: calls.append(given) or TEXT, **scenario.options
    ).decision
    try:
        scenario.assert_holds(decision, len(calls))
        result = "passed"
    except AssertionError:
        result = "FAILED"
    cells = (
        scenario.name,
        scenario.reason,
        decision.reason,
        decision.guidance,
        decision.note,
        len(calls),
        result,
    )
    return "| " + " | ".join("" if cell is None else str(cell) for cell in cells) + " |"


def main(path):
    rows = [row(scenario) for scenario in SCENARIOS]
    page = [
        f"# The scenarios, on boundary-gate {__version__}\n",
        f"> {'. '.join(PRINCIPLES)}.\n",
        "| Scenario | Expected | Reason | Guidance | Note | Model calls | Result |",
        "|---|---|---|---|---|---|---|",
        *rows,
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(page) + "\n", encoding="utf-8")
    return int(any("FAILED" in line for line in rows))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
