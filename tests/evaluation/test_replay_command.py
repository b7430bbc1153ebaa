import json
import os
import subprocess
import sys

import pytest

from boundary_core import Gate, Policy
from tests.support import ANA, OPEN, QUERY, doc, run_command

POLICY = {"version": 1, "grants": OPEN, "documents": {"readers": {"groups": "acl"}}}


@pytest.fixture
def folder(tmp_path):
    """A ledger of three decisions, its policy, a stricter one, and its export."""
    (tmp_path / "policy.yaml").write_text(json.dumps(POLICY))
    (tmp_path / "stricter.yaml").write_text(json.dumps(POLICY | {"evidence": {"score": {"at_least": 0.5}}}))
    gate = Gate(Policy(**POLICY), audit=f"sqlite:///{tmp_path / 'a.db'}")
    for document in (doc(score=0.9, acl="staff"), doc(score=0.2, acl="staff"), doc(score=0.9, acl="board")):
        gate.run(QUERY, [document], lambda *_: "25 days.", principal=ANA)
    (tmp_path / "export.jsonl").write_text(
        "".join(f"{json.dumps(record)}\n" for record in gate.store.export())
    )
    return tmp_path


def replay(folder, arguments, stdin=None):
    done = run_command("replay", *arguments.split(), cwd=folder, stdin=stdin)
    *listed, last = map(json.loads, done.stdout.splitlines())
    return done.returncode, listed, last.get("summary") or last["manifest"]


@pytest.mark.parametrize("source", ["--audit sqlite:///a.db", "--records export.jsonl --policy policy.yaml"])
def test_a_ledger_and_its_export_replay_alike(folder, source):
    status, listed, summary = replay(folder, f"{source} --candidate stricter.yaml")
    assert (status, summary["records"], summary["unchanged"]) == (0, 3, 2)
    assert summary["changes"] == [
        {"kind": "decision", "from": "ALLOW", "to": "STOP.EVIDENCE_INSUFFICIENT", "records": 1}
    ]
    assert "is below 0.5" in listed[0]["why"][0]


def test_a_progress_bar_takes_nothing_from_redirected_output(folder):
    command = [sys.executable, "-m", "boundary_core.cli", "replay", "--audit", "sqlite:///a.db"]
    screen, terminal = os.openpty()
    try:
        command += ["--candidate", "stricter.yaml"]
        environment = os.environ | {"TERM": "xterm"}
        done = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=terminal)
        assert b"Replaying" in os.read(screen, 65536)
    finally:
        os.close(screen)
        os.close(terminal)
    assert len(done.stdout.splitlines()) == 2


def test_a_mismatch_exits_1_and_a_stray_line_is_named(folder):
    forged = "Server started\n" + (folder / "export.jsonl").read_text().replace(
        '"acl": "board"', '"acl": "hr"'
    )
    status, listed, summary = replay(folder, "--records - --policy policy.yaml", forged)
    assert (status, summary["match"]) == (1, 2)
    assert listed[0]["id"] == "line 1"
    assert [line["result"] for line in listed] == ["cannot_tell", "mismatch"]


def test_the_wrong_policy_derives_nothing_and_exits_1(folder):
    status, _, summary = replay(folder, "--records export.jsonl --policy stricter.yaml")
    assert (status, summary["cannot_tell"]) == (1, 3)
    assert "was not given with --policy" in summary["causes"][0]["cause"]


def test_an_erased_record_cannot_be_told(folder):
    gate = Gate(Policy(**POLICY), audit=f"sqlite:///{folder / 'a.db'}")
    gate.check(QUERY, [])
    gate.store.erase(person=ANA.id, by="privacy", why="Asked for.")
    status, _, summary = replay(folder, "--audit sqlite:///a.db")
    assert (status, summary["match"]) == (0, 1)
    assert summary["causes"] == [{"cause": "the record was erased", "records": 3}]


def test_transcripts_are_marked_in_order_and_a_violation_exits_1(folder):
    line = {"query": QUERY, "principal": {"groups": ["staff"]}, "answer": "25 days."}
    lines = [json.dumps(line | {"docs": [doc(acl=acl)]}) for acl in ("staff", "board")]
    status, listed, manifest = replay(
        folder, "--transcripts - --policy policy.yaml", "\n".join([*lines, "{"])
    )
    assert [line["verdict"] for line in listed] == ["COMPLIANT", "VIOLATED", "UNDECIDED"]
    assert (status, manifest["transcripts"]) == (1, 3)
    assert replay(folder, "--transcripts - --policy policy.yaml --store sqlite:///a.db", lines[0])[0] == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--records export.jsonl", "with the --policy that made them"),
        ("--audit sqlite:///a.db --policy stricter.yaml", "is --candidate"),
        ("--audit sqlite:///missing.db", "does not exist"),
        ("--audit sqlite:///a.db --since Tuesday", "must be a date"),
        ("--transcripts export.jsonl", "takes one --policy"),
        ("--transcripts - --policy policy.yaml", "holds no transcripts"),
    ],
)
def test_a_wrong_call_exits_2(folder, arguments, cause):
    done = run_command("replay", *arguments.split(), cwd=folder, stdin="")
    assert done.returncode == 2
    assert cause in done.stderr
