"""However the host says who is asking, it is read at the call, and no refusal is lost."""

import pytest

pytest.importorskip("langchain_core")

from boundary_adapters.langchain import GatedRunnable, acting_as
from boundary_core import Principal
from tests.adapters.langchain.fakes import BEN, LEAVE, PROMPT, READERS, Model, Retriever, asking, collect
from tests.support import ANA, QUERY, make_gate

PURPOSES = {
    "answer": {},
    "brief": {"max_tokens": 10},
    "watched": {"requires_supervision": True},
    "sure": {"min_confidence": 0.5},
}


def build(generate=None):
    gate, records = make_gate(READERS | {"purposes": PURPOSES})
    generate = generate or PROMPT | Model(replies=["word " * 40 + "OKAPI"])
    return GatedRunnable(gate, retriever=Retriever(found=[LEAVE]), generate=generate), records


@pytest.mark.parametrize(
    "wrap",
    [lambda c: c, lambda c: c.with_config(tags=["x"]), lambda c: c.bind().with_listeners().with_retry()],
    ids=["bare", "with_config", "rebound"],
)
def test_whatever_is_lazy_is_judged_for_whoever_called_it(wrap):
    chain, records = build()
    chain = wrap(chain)
    with acting_as(ANA):
        lazy = chain.stream(QUERY), chain.transform(iter([QUERY])), chain.batch_as_completed([QUERY])
        alazy = chain.astream(QUERY), chain.astream_events(QUERY), chain.abatch_as_completed([QUERY])
    with acting_as(BEN):
        [*map(list, lazy), *map(collect, alazy)]
    judged = [(record["principal"]["id"], record["reason"]) for record in records.of_kind("decision")]
    assert judged == [(ANA.id, "Answer permitted")] * 6


@pytest.mark.parametrize("bound", [None, ANA, Principal(id=ANA.id)], ids=["nobody", "same", "fewer groups"])
@pytest.mark.parametrize(
    ("refusal", "code"),
    [
        ({"permission_to_answer": False}, "STOP.PERMISSION_MISSING"),
        ({"is_decision_request": True}, "STOP.DECISION_AUTOMATION_BLOCKED"),
        ({"purpose": "watched", "supervision": "CLOSED"}, "REVIEW.DISCRETION_REQUIRED"),
        ({"purpose": "sure", "confidence": 0.1}, "REVIEW.LOW_CONFIDENCE"),
        ({"purpose": "undeclared"}, "STOP.OUT_OF_SCOPE"),
        ({"permission": False}, "STOP.INPUT_INVALID"),
    ],
)
def test_the_config_lifts_no_refusal_of_acting_as(bound, refusal, code):
    config = asking(permission_to_answer=True, is_decision_request=False, supervision="OPEN", confidence=1)
    with acting_as(bound, **refusal):
        assert build()[0].invoke(QUERY, config)["decision"].code == code


def test_bound_keywords_are_the_gates(ask):
    chain, _ = build()
    assert ask(chain.bind(permission_to_answer=False), QUERY, asking())["decision"].status == "STOP"
    assert ask(chain.bind(permission=False), QUERY, asking())["decision"].code == "STOP.INPUT_INVALID"
    assert ask(chain.bind(purpose="brief"), QUERY, asking())["answer"].endswith("[...]")


def test_two_purposes_are_a_stop_that_names_both(ask):
    with acting_as(ANA, purpose="brief"):
        decision = ask(build()[0], QUERY, asking(purpose="answer"))["decision"]
    assert decision.code == "STOP.INPUT_INVALID"
    assert decision.detail == "The request was given two purposes, 'brief' and 'answer'."


def test_rules_from_two_places_both_apply():
    chain, _ = build(lambda given: " ".join(given["rules"].values()))
    with acting_as(ANA, rules={"a": "Be brief."}):
        assert chain.invoke(QUERY, asking(rules={"b": "Be kind."}))["answer"] == "Be brief. Be kind."
