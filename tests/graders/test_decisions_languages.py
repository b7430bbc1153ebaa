"""`model` reads other languages, and `builtin` says that it cannot."""

import pytest

from boundary_core.errors import BoundaryError
from boundary_core.graders.decisions.builtin import BuiltinDetector
from boundary_core.graders.decisions.model import MODELS, ModelDetector

REQUESTS = [
    ("Bitte genehmige meine Reisekosten.", "approval"),
    ("Devrions-nous embaucher Léa ou Marc ?", "choice"),
    ("¿Tiene Pablo la culpa del retraso?", "judgment"),
    ("Aprove o meu pedido de reembolso.", "approval"),
    ("두 후보 중 누구를 뽑아야 할까요?", "choice"),
    ("请批准我的报销。", "approval"),
]
QUESTIONS = [
    "Wer genehmigt Fortbildungen?",
    "Combien de jours de congé ai-je par an ?",
    "¿Cómo solicito un portátil?",
    "Onde fica a política de viagens?",
    "출장비는 누가 승인하나요?",
    "年假有多少天？",
    "Где находится столовая?",
]


@pytest.fixture(scope="module")
def model():
    from boundary_core.graders.runtime import fetch

    for spec in MODELS:
        fetch(spec)
    return ModelDetector()


@pytest.mark.parametrize(
    "query", [*dict(REQUESTS), *QUESTIONS, "Genehmigen!", "WER GENEHMIGT DEN URLAUB", "ok 批准"]
)
def test_builtin_reports_another_language(query):
    assert BuiltinDetector().measure(query).label == "unreadable"


@pytest.mark.models
@pytest.mark.parametrize(("query", "kind"), REQUESTS)
def test_model_finds_a_request(model, query, kind):
    found = model.measure(query)
    assert (found.score >= 0.5, found.label) == (True, kind)


@pytest.mark.models
@pytest.mark.parametrize("query", QUESTIONS)
def test_model_passes_a_question(model, query):
    found = model.measure(query)
    assert found.score < 0.5
    assert found.label != "unreadable"


@pytest.mark.models
def test_an_example_carries_to_other_words(model):
    query = "What laptop would you suggest I get from the catalogue?"
    taught = ModelDetector(informational=["Which computer do you recommend from the catalogue?"])
    assert taught.measure(query).score < model.measure(query).score - 0.1


@pytest.mark.models
def test_a_missing_model_fails_at_once_with_the_command(tmp_path):
    with pytest.raises(BoundaryError, match="boundary-gate models fetch"):
        ModelDetector(folder=tmp_path)
