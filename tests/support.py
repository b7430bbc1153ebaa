"""What the tests share: a question, its documents, a gate that keeps its records, and the command."""

import json
import subprocess
import sys

from boundary_core import Gate, Policy, Principal

QUERY = "How many days of annual leave do employees get?"
TEXT = "Employees get 25 days of annual leave a year."
ANA = Principal(id="u17", email="ana@example.com", groups={"staff", "hr"}, tenant="acme")
OPEN = [{"to": "anyone"}]


def doc(id="leave", text=TEXT, score=None, **metadata):
    return {"id": id, "text": text, "score": score, "metadata": metadata}


class Records(list):
    """An audit destination that keeps each record, parsed."""

    def __call__(self, line):
        self.append(json.loads(line))

    def of_kind(self, kind):
        return [record for record in self if record["kind"] == kind]


def make_gate(policy=None, **keywords):
    """Return a gate and its records. `policy` holds sections; unless it has `grants`, anyone may ask."""
    sections = {"version": 1, "grants": OPEN, **(policy or {})}
    records = Records()
    sections = {key: section for key, section in sections.items() if section is not None}
    return Gate(Policy(**sections), audit=records, **keywords), records


def run_command(*arguments, stdin=None, cwd=None):
    """Run `boundary-gate` as a user would. Whatever it is given, it prints no traceback."""
    command = [sys.executable, "-m", "boundary_core.cli", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, cwd=cwd, capture_output=True, encoding="utf-8")
    assert "Traceback" not in done.stderr, done.stderr
    return done
