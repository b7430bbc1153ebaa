"""Every cell of the patent matrix, forbidden or authorised."""

import json
import runpy
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import pytest

from boundary_core import Principal
from tests.support import run_command

FOLDER = Path(__file__).parents[2] / "examples" / "patents"
example = SimpleNamespace(**runpy.run_path(str(FOLDER / "main.py")))

CORPORA = ["open_patent", "adversarial", "product", "guidance"]
PURPOSES = ["claim_drafting", "risk_analysis", "evidence_mapping", "style_guidance"]
AGENTS = ["drafter", "analyst", "mapper", "editor"]
AUTHORISED = {
    ("drafter", "claim_drafting"): ["open_patent"],
    ("analyst", "risk_analysis"): ["adversarial", "open_patent"],
    ("mapper", "evidence_mapping"): ["open_patent", "product"],
    ("editor", "style_guidance"): ["guidance", "open_patent"],
}


@pytest.fixture(scope="module")
def practice():
    notices = []
    return example.open_gate(notices.append), notices


@pytest.mark.parametrize(("agent", "purpose", "corpus"), [*product([*AGENTS, "stranger"], PURPOSES, CORPORA)])
def test_only_an_authorised_cell_reaches_the_model(practice, agent, purpose, corpus):
    gate, notices = practice
    notices.clear()
    prompts = []
    decision = gate.run(
        example.QUESTION,
        example.retrieve("open_patent") + example.retrieve(corpus),
        lambda question, evidence: prompts.append(evidence) or "An answer.",
        principal=Principal(agent=agent),
        purpose=purpose,
    ).decision
    (record,) = gate.store.records(id=decision.id, kind="decision")
    if corpus in AUTHORISED.get((agent, purpose), ()):
        expected = "ALLOW", ["CORPUS_ACCESS_GRANTED"]
    elif (agent, purpose) in AUTHORISED:
        expected = "STOP.CORPUS_VIOLATION", ["CORPUS_VIOLATION_ATTEMPTED", "AGENT_BOUNDARY_EXCEEDED"]
    else:
        code = "STOP.PERMISSION_MISSING" if agent == "stranger" else "STOP.PERMISSION_SCOPE_VIOLATED"
        expected = code, ["AGENT_BOUNDARY_EXCEEDED"]
    assert (decision.code, record["events"]) == expected
    assert (len(prompts), len(notices)) == ((1, 0) if decision.allowed else (0, 1))


def test_the_command_prints_the_same_matrix():
    rows = json.loads(run_command("matrix", "--policy", FOLDER / "policy.yaml").stdout)["rows"]
    assert {(row["who"], row["purpose"]): row["corpora"] for row in rows} == {
        (f"agent:{agent}", purpose): AUTHORISED.get((agent, purpose), [])
        for agent, purpose in product(AGENTS, PURPOSES)
    }


def test_the_matrix_follows_roles_and_leaves_out_lapsed_grants(tmp_path):
    grants = [
        {"to": {"roles": ["clerk"]}, "corpora": ["forms"]},
        {"to": {"roles": ["partner"]}, "corpora": ["archive"], "until": "2001-01-01"},
    ]
    policy = {"version": 1, "roles": {"partner": ["clerk"]}, "documents": {"corpus": {"field": "corpus"}}}
    (tmp_path / "policy.json").write_text(json.dumps(policy | {"grants": grants}))
    rows = json.loads(run_command("matrix", "--policy", tmp_path / "policy.json").stdout)["rows"]
    assert {row["who"]: row["corpora"] for row in rows} == {
        "role:clerk": ["forms"],
        "role:partner": ["forms"],
    }


def test_the_program_runs(capsys):
    example.main()
    printed = capsys.readouterr().out
    assert (printed.count("ALLOW"), printed.count("STOP.CORPUS_VIOLATION")) == (7, 9)
