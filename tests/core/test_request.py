"""Step 1: a malformed request is a recorded STOP that names the field."""

from itertools import repeat
from uuid import uuid4

import pytest

from boundary_core import Decision, Evidence, Finding, limits
from tests.support import QUERY, doc, make_gate


def nested(depth):
    value = "x"
    for _ in range(depth - 1):
        value = [value]
    return value


def doubling(times):
    value = ["x"]
    for _ in range(times):
        value = [value, value]
    return value


CYCLE = {}
CYCLE["self"] = CYCLE


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"query": None}, "`query`"),
        ({"query": " \n"}, "`query` is blank"),
        ({"query": "x" * (limits.QUESTION_CHARACTERS + 1)}, "`query` is longer"),
        ({"query": "a" + "\u0301\u0316" * 50}, "accents"),
        ({"docs": [doc(long="x" * 1_000_000)] * 200}, "values"),
        ({"docs": None}, "`docs`"),
        ({"docs": "some text"}, "`docs`"),
        ({"docs": doc()}, "`docs`"),
        ({"docs": ["some text"]}, "Evidence or a dict"),
        ({"docs": [{"id": "a"}]}, "'text' is missing"),
        ({"docs": [{"text": "x", "meta": {}}]}, "'meta'"),
        ({"docs": [{"text": "x", 1: 2}]}, "1 is not one of the keys"),
        ({"docs": [doc(text=b"x")]}, "`text`"),
        ({"docs": [Evidence(text=None)]}, "`text`"),
        ({"docs": [doc(id=["a"])]}, "`id`"),
        ({"docs": [doc(score=True)]}, "`score`"),
        ({"docs": [{"text": "x", "metadata": []}]}, "`metadata`"),
        ({"docs": [doc(text="x" * (limits.DOCUMENT_CHARACTERS + 1))]}, "`text` is longer"),
        ({"docs": repeat(doc())}, "more than 10,000 documents"),
        ({"docs": repeat(doc(text="x" * limits.DOCUMENT_CHARACTERS))}, "more than 50,000,000 characters"),
        ({"docs": [doc(deep=nested(limits.METADATA_DEPTH + 1))]}, "nested"),
        ({"docs": [doc(cycle=CYCLE)]}, "nested"),
        ({"docs": [doc(wide=doubling(30))]}, "values"),
        ({"permission_to_answer": "false"}, "`permission_to_answer`"),
        ({"permission_to_answer": 1}, "`permission_to_answer`"),
        ({"is_decision_request": 0}, "`is_decision_request`"),
        ({"principal": {"groups": ["staff"]}}, "`principal`"),
        ({"purpose": None}, "`purpose`"),
        ({"confidence": float("nan")}, "`confidence`"),
        ({"confidence": 82}, "`confidence`"),
        ({"supervision": "open"}, "`supervision`"),
        ({"rules": ["Be brief."]}, "`rules`"),
        ({"permision_to_answer": False}, "Did you mean 'permission_to_answer'"),
        (
            {"decision": Decision(id="x", code="ALLOW", guidance="", next_actions=())},
            "'decision' is not a keyword",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_input(given, named):
    gate, records = make_gate()
    decision = gate.check(**{"query": QUERY, "docs": [doc()], **given})
    assert decision.code == "STOP.INPUT_INVALID"
    assert named in decision.detail
    assert [record["id"] for record in records] == [decision.id]


def test_a_request_at_the_limits_is_judged():
    docs = [doc(text="x" * limits.DOCUMENT_CHARACTERS, deep=nested(limits.METADATA_DEPTH))]
    docs += [doc()] * (limits.DOCUMENTS - 1)
    decision = make_gate()[0].check(QUERY.ljust(limits.QUESTION_CHARACTERS), docs)
    assert len(decision.evidence) == limits.DOCUMENTS


def test_the_place_of_a_bad_document_is_for_the_record_alone():
    gate, records = make_gate()
    assert "3" not in gate.check(QUERY, [doc(), doc(), doc(text=None)]).detail
    assert "Document 3" in records[0]["findings"][0]["detail"]


def test_a_list_of_documents_that_raises_fails_closed():
    def documents():
        yield doc()
        raise ConnectionError

    assert make_gate()[0].check(QUERY, documents()).code == "STOP.CHECK_FAILED"


def test_a_number_or_a_uuid_will_do_as_an_id():
    (gate, records), name = make_gate(), uuid4()
    gate.check(QUERY, [doc(id=0), doc(id=name)], session_id=name)
    assert (records[0]["evidence"], records[0]["session_id"]) == (["0", str(name)], str(name))


def test_the_host_can_record_a_refusal_of_its_own():
    gate, records = make_gate()
    decision = gate.refuse(None, Finding("STOP.INPUT_INVALID", hint="Line 3 is not JSON."), session_id="s")
    assert (decision.code, decision.detail) == ("STOP.INPUT_INVALID", "Line 3 is not JSON.")
    assert (records[0]["id"], records[0]["session_id"]) == (decision.id, "s")
    gate.refuse(QUERY, Finding("STOP.OUTPUT_WITHHELD"))
    assert (records[1]["query"], records[1]["findings"][0]["rule"]) == (QUERY, "host")


def test_a_malformed_request_is_not_screened_further():
    gate, records = make_gate()
    assert gate.screen(None).decision.code == "STOP.INPUT_INVALID"
    assert (records[0]["permission"], len(records[0]["findings"])) == (None, 1)
