"""Real Cedar as the outside authoriser."""

import runpy
from pathlib import Path

import pytest

from boundary_core import Principal
from tests.support import QUERY, doc, make_gate

pytest.importorskip("cedarpy")
EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/cedar_authorizer.py"))


def test_the_example_admits_only_what_cedar_permits(capsys):
    EXAMPLE["main"]()
    assert capsys.readouterr().out == "ALLOW ['terms']\n"


def test_a_document_on_which_a_forbidding_policy_errs_is_withheld():
    gate, _ = make_gate(authorizer=EXAMPLE["authorize"])
    docs = [doc("same", "Unmarked.", team="hr"), doc("same", "Marked.", team="hr", on_hold=False)]
    decision = gate.check(QUERY, docs, principal=Principal(id='o"neil', groups="hr"))
    assert [document.text for document in decision.evidence] == ["Marked."]
    assert gate.check(QUERY, docs).code == "STOP.PERMISSION_MISSING"
