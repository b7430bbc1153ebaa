"""The capability matrix: every row, its deferrals, and the refusals."""

import runpy
from pathlib import Path

import pytest

from tests.support import Records

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/envelope/run.py"))
DEFERRED = "REVIEW.DISCRETION_REQUIRED"


@pytest.fixture(scope="module")
def results():
    tour = EXAMPLE["tour"](EXAMPLE["build"](Records()))
    return {(purpose, situation): result for purpose, situation, result in tour}


@pytest.mark.parametrize(
    ("purpose", "budget", "threshold", "supervised"),
    [
        ("explain/learned_facts", 64, 0.7, False),
        ("explain/learning_decisions", 128, 0.65, False),
        ("summarize/memory_traces", 96, 0.6, False),
        ("summarize/learning_trajectory", 80, 0.6, False),
        ("act/next_action", 32, 0.75, True),
        ("act/bounded_response", 128, 0.8, True),
    ],
)
def test_each_row(results, purpose, budget, threshold, supervised):
    assert EXAMPLE["build"]().policy.purposes[purpose].max_tokens == budget
    provenance = results[purpose, "all conditions met"].provenance
    assert (provenance.evidence_ids, provenance.rule_ids) == (("memory-2",), (f"rules/{purpose}",))
    assert 0 < provenance.token_count <= budget
    doubtful = results[purpose, "confidence too low"].decision
    assert (doubtful.code, doubtful.detail.endswith(f"needs {threshold}.")) == ("REVIEW.LOW_CONFIDENCE", True)
    assert results[purpose, "supervision closed"].decision.code == (DEFERRED if supervised else "ALLOW")


def test_rules_and_release_checks(results):
    codes = {situation: result.decision.code for (_, situation), result in results.items()}
    assert codes["no rules"] == codes["a field is missing"] == DEFERRED
    assert codes["no citation"] == codes["too hard to read"] == "STOP.OUTPUT_WITHHELD"
    cut = results["act/next_action", "over budget"]
    assert cut.answer.endswith(" [...]")
    assert cut.provenance.token_count <= 32


def test_refused_and_undeclared_purposes_list_what_is_available(results):
    refusals = [result.decision for (_, situation), result in results.items() if situation == "not offered"]
    assert [decision.code for decision in refusals] == ["STOP.OUT_OF_SCOPE"] * 7
    assert all("Available: explain/learned_facts" in decision.detail for decision in refusals)
