"""The grader of conflict, on the weights that ship."""

from itertools import permutations

import pytest

from boundary_core import Evidence, Gate, Policy
from boundary_core.graders.conflict.model import ModelConflict

pytestmark = pytest.mark.models

QUESTION = "How many days of annual leave do employees get?"
LEAVE = "Employees receive 25 days of paid annual leave each year."
STALE = "Holidays. The annual leave entitlement of employees is 30 days."


@pytest.fixture(scope="session")
def grader():
    return ModelConflict()


def documents(*texts):
    return [Evidence(id=f"d{number}", text=text) for number, text in enumerate(texts)]


def quoted(measured, evidence):
    texts = {document.id: document.text for document in evidence}
    return {texts[span.document][span.start : span.end].removesuffix(" days") for span in measured.spans}


@pytest.mark.parametrize(
    ("query", "left", "right", "conflict"),
    [
        (QUESTION, LEAVE, STALE, True),
        (QUESTION, LEAVE, "Employees get twenty-five days of annual leave.", False),
        (QUESTION, LEAVE, "Employees who resign must give five weeks' notice.", False),
        (QUESTION, LEAVE, "Employees who resign must give six weeks' notice.", False),
        ("How long does a refund take?", "A refund takes 3 days.", "A refund takes 3 weeks.", True),
        (
            "Can I carry over leave?",
            "Unused leave cannot be carried over and is lost.",
            "Up to five days of unused leave may be carried over.",
            True,
        ),
        (
            "Can I carry over leave?",
            "Unused leave can be carried over.",
            "Up to five days of unused leave may be carried over.",
            False,
        ),
        (QUESTION, LEAVE, LEAVE, False),
        (QUESTION, LEAVE, "", False),
        (
            "Who approves travel?",
            "Line managers approve travel.",
            "Travel is approved by the CFO alone.",
            True,
        ),
        (
            "Are dogs allowed in the office?",
            "Dogs are allowed in the office.",
            "We ban dogs from the office.",
            True,
        ),
        (
            "Are dogs allowed in the office?",
            "Dogs are allowed in the office.",
            "Staff may bring dogs in.",
            False,
        ),
    ],
)
def test_only_incompatible_answers_conflict(grader, query, left, right, conflict):
    measured = grader.measure(query, documents(left, right))
    assert (measured.score >= 0.5 and measured.label == "conflict") is conflict


def test_the_spans_point_at_both_answers_and_the_detail_quotes_neither(grader):
    evidence = documents(LEAVE, "The café 🙂 opens at nine on weekdays. " * 40 + STALE)
    measured = grader.measure(QUESTION, evidence)
    assert quoted(measured, evidence) == {"25", "30"}
    assert not any(character.isdigit() for character in measured.detail)


def test_two_things_with_one_name_are_ambiguous(grader):
    evidence = documents(
        "Project Atlas is a migration of the payroll system to the cloud. It is led by Priya.",
        "Project Atlas is the new warehouse near Lyon, led by Tomas and due to open next spring.",
    )
    measured = grader.measure("Who leads Project Atlas?", evidence)
    assert (measured.score >= 0.5, measured.label) == (True, "ambiguous")


def test_many_agreeing_passages_do_not_bury_one_that_differs(grader):
    evidence = documents(*(f"Office {number}. {LEAVE}" for number in range(100, 120)), STALE)
    measured = grader.measure(QUESTION, evidence)
    assert measured.score >= 0.5
    assert quoted(measured, evidence) == {"25", "30"}


def test_many_wordings_of_one_answer_do_not_bury_one_that_differs(grader):
    kinds = ("Office", "Field", "Remote", "Senior", "Junior", "New", "Permanent", "Salaried")
    evidence = documents(*(f"{kind} employees get 25 days of annual leave." for kind in kinds), STALE)
    assert quoted(grader.measure(QUESTION, evidence), evidence) == {"25", "30"}


def test_an_answer_on_a_heading_s_line_is_compared(grader):
    evidence = documents(*(f"## Annual leave Staff get {days} days a year. Ask HR." for days in (25, 30)))
    assert quoted(grader.measure(QUESTION, evidence), evidence) == {"25", "30"}


def test_each_title_of_one_text_is_read_whatever_the_ids(grader):
    def score(ids):
        titled = zip(ids, ("Annual leave", "Parking permits"), strict=True)
        copies = [Evidence(id=id, text="It is 25 days.", metadata={"title": title}) for id, title in titled]
        return grader.measure(QUESTION, [*copies, *documents(STALE)]).score

    assert score("ab") == score("ba")


def test_passages_of_one_document_can_conflict(grader):
    assert (
        grader.measure(QUESTION, [Evidence(id="handbook", text=text) for text in (LEAVE, STALE)]).score >= 0.5
    )


def test_a_script_that_the_models_cannot_read_does_not_pass_unchecked(grader):
    measured = grader.measure("年假有多少天？", documents("年假为十五天。", "年假为二十天。"))
    assert (measured.score, measured.label) == (1, "unreadable")


def test_order_changes_nothing(grader):
    assert (
        len({grader.measure(QUESTION, order) for order in permutations(documents(LEAVE, STALE, LEAVE))}) == 1
    )


@pytest.mark.parametrize(
    ("texts", "code"),
    [
        ([LEAVE], "ALLOW"),
        ([LEAVE, STALE], "REVIEW.EVIDENCE_CONFLICT"),
        (["Annual leave is booked in the portal."], "STOP.EVIDENCE_INSUFFICIENT"),
    ],
)
def test_a_policy_turns_the_measurements_into_decisions(texts, code):
    policy = Policy(version=1, evidence={"sufficiency": "model", "conflict": "model"})
    assert Gate(policy).check(QUESTION, documents(*texts), permission_to_answer=True).code == code
