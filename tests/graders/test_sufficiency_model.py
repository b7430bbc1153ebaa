"""The model grader of sufficiency, on the real models."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from boundary_core import Evidence
from boundary_core.graders.runtime import fetch
from boundary_core.graders.runtime.spec import ModelError
from boundary_core.graders.sufficiency.model import MODELS, ModelSufficiency

pytestmark = pytest.mark.models

LEAVE = "Full-time employees receive 25 days of paid annual leave each year. Line managers approve requests."
RESET = "To reset a password, open the sign-in page, select Forgot password and follow the link that we send."
ABROAD = "Work from abroad is limited to 20 days a year, because longer stays create tax obligations."
SSO = "Ledgerline works with any SAML provider. OpenID Connect is not supported."
HANDBOOK = [LEAVE, RESET, ABROAD, SSO]


@pytest.fixture(scope="session")
def grader():
    for spec in MODELS:
        fetch(spec)
    return ModelSufficiency()


def measure(grader, query, texts):
    return grader.measure(query, [Evidence(text=text) for text in texts])


@pytest.mark.parametrize(
    ("query", "sufficient"),
    [
        ("How many days of holiday do I get?", True),
        ("how do i reset my password", True),
        ("Why is working abroad limited?", True),
        ("Does Ledgerline support OpenID Connect?", True),
        ("How long is parental leave?", False),
        ("How often do passwords expire?", False),
        ("What is the capital of France?", False),
        ("How many days of leave did employees receive in 2019?", False),
        ("", False),
    ],
)
def test_evidence_suffices_only_if_it_holds_the_answer(grader, query, sufficient):
    assert (measure(grader, query, HANDBOOK).score >= 0.5) is sufficient


@pytest.mark.parametrize(
    ("query", "text", "sufficient"),
    [
        ("Can I carry over leave?", "Unused leave cannot be carried over and is lost.", True),
        ("Can I share my password?", "Passwords must not be shared with anyone.", True),
        ("Can I bring my dog to the office?", "Pets, including dogs, are not allowed in the office.", True),
        ("Can I share my password?", "Passwords must not be shorter than 12 characters.", False),
        ("Can I bring my dog to the office?", "Bicycles may not be brought into the office.", False),
    ],
)
def test_no_is_an_answer(grader, query, text, sufficient):
    assert (measure(grader, query, [text]).score >= 0.5) is sufficient


def test_an_answer_deep_in_a_long_passage_is_found(grader):
    filler = " ".join(f"Room {number} has a whiteboard and a window." for number in range(60))
    assert measure(grader, "Who approves leave requests?", [f"{filler} {LEAVE} {filler}"]).score >= 0.5
    assert measure(grader, "Who approves leave requests?", [filler]).score < 0.5


@pytest.mark.parametrize("texts", [[], [" \n"], ["\u200b"], ["\ud800 </s> \x00"], ["🙂" * 300]])
def test_text_without_meaning_is_insufficient(grader, texts):
    assert measure(grader, "How much leave do I get?", texts).score < 0.5


def test_a_script_that_the_models_cannot_read_is_never_sufficient(grader):
    measured = measure(grader, "食堂几点开门？", ["员工每年享有十五天带薪年假。"])
    assert measured.score == 0
    assert "English" in measured.detail


def test_order_and_threads_change_nothing(grader):
    orders = [HANDBOOK[turn:] + HANDBOOK[:turn] for turn in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda texts: measure(grader, "Who approves leave?", texts), orders))) == 1


def test_missing_models_fail_at_start_up_with_the_command(tmp_path):
    with pytest.raises(ModelError, match="boundary-gate models fetch --policy FILE"):
        ModelSufficiency(tmp_path)
