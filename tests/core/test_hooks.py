"""The host's checks, graders, authorizer and context sources. They can only withhold, and fail closed."""

import asyncio
import threading
from contextvars import ContextVar
from types import SimpleNamespace

import pytest

from boundary_core import Finding, Gate, Measurement, Policy, PolicyError
from tests.support import ANA, QUERY, TEXT, doc, make_gate

FAILED = "STOP.CHECK_FAILED"
READERS = {"documents": {"readers": {"groups": "acl"}}}
DOCS = [doc("a", acl="hr"), doc("hidden", "Secret.", acl="board"), doc("b", acl="hr")]
TOXICITY = {"graders": {"toxicity": {"at_most": 0.5, "otherwise": "STOP.UNSAFE_QUERY"}}}


@pytest.fixture(params=["sync", "async"])
def check(request):
    if request.param == "sync":
        return lambda gate, docs=DOCS: gate.check(QUERY, docs, principal=ANA)
    return lambda gate, docs=DOCS: asyncio.run(gate.acheck(QUERY, docs, principal=ANA))


@pytest.fixture(params=["plain hook", "async hook"])
def written(request):
    """Turns a function into the kind of hook that the host might write."""

    def as_async(function):
        async def hook(*arguments):
            await asyncio.sleep(0)
            return function(*arguments)

        return hook

    return as_async if request.param == "async hook" else lambda function: function


def grader(measure):
    return SimpleNamespace(version="1", measure=measure)


def source(provide, version="2027.1"):
    return SimpleNamespace(version=version, provide=provide)


def raising(error):
    def hook(*arguments):
        raise error

    return hook


def gates_with(hook, **keywords):
    yield make_gate(checks=[hook], **keywords)
    yield make_gate(authorizer=hook, **keywords)
    yield make_gate(TOXICITY, graders={"toxicity": grader(hook)}, **keywords)
    yield make_gate(context={"glossary": source(hook)}, **keywords)


@pytest.mark.parametrize("error", [RuntimeError(f"saw {TEXT}"), StopIteration(), TimeoutError()])
def test_a_hook_that_raises_stops_the_request_and_its_message_stays_in_the_log(check, written, error, caplog):
    for gate, records in gates_with(written(raising(error))):
        assert check(gate).code == FAILED
        assert "was raised" in records[0]["findings"][0]["detail"]
        assert TEXT not in str(records)
    assert type(error).__name__ in caplog.text


@pytest.mark.parametrize("reply", [True, "ALLOW", {"decision": "ALLOW"}, [True], 0.9])
def test_a_reply_of_the_wrong_kind_stops_the_request(check, reply):
    assert {check(gate).code for gate, _ in gates_with(lambda *arguments: reply)} == {FAILED}


def test_a_hook_that_hangs_is_given_up_on(check):
    released = threading.Event()

    async def never(*arguments):
        await asyncio.Event().wait()

    def lazy(*arguments):
        released.wait()
        yield from ()

    try:
        for hook in (never, lazy, lambda *arguments: released.wait()):
            for gate, records in gates_with(hook, timeout=0.02):
                assert check(gate).code == FAILED
                assert "timed out" in records[0]["findings"][0]["detail"]
    finally:
        released.set()


def test_a_retriever_that_raises_is_a_recorded_stop(check, written):
    gate, records = make_gate()
    assert check(gate, written(raising(ConnectionError()))).detail == "`retriever` failed."
    assert records[0]["reason"] == FAILED


def test_a_check_sees_only_admitted_documents_and_adds_findings(check, written):
    def embargo(request, evidence):
        assert (request.principal, [document.id for document in evidence]) == (ANA, ["a", "b"])
        yield Finding("REVIEW.DISCRETION_REQUIRED", "for the record", "for the asker")

    gate, records = make_gate(READERS, checks=[lambda request, evidence: None, written(embargo)])
    decision = check(gate)
    assert (decision.code, decision.detail) == ("REVIEW.DISCRETION_REQUIRED", "for the asker")
    assert records[0]["findings"][0]["detail"] == "for the record"


def test_no_finding_can_allow():
    with pytest.raises(ValueError, match="cannot allow"):
        Finding("ALLOW")


def test_the_authorizer_is_asked_once_and_can_only_withhold(check, written):
    asked = []

    def authorize(request, documents):
        asked.append([document.id for document in documents])
        return [document.id != "a" for document in documents]

    decision = check(make_gate(READERS, authorizer=written(authorize))[0])
    assert ([document.id for document in decision.evidence], asked) == (["b"], [["a", "b"]])
    assert (
        check(make_gate(READERS, authorizer=lambda r, d: [False, False])[0]).code == "STOP.PERMISSION_MISSING"
    )


@pytest.mark.parametrize(
    "reply", [[], [True] * 3, [1, 1], ["false", "false"], [True, None], {True, False}, None]
)
def test_an_authorizers_reply_must_be_one_boolean_for_each_document(check, reply):
    assert check(make_gate(READERS, authorizer=lambda request, documents: reply)[0]).code == FAILED


@pytest.mark.parametrize(
    ("score", "code"), [(0.5, "ALLOW"), (0.51, "STOP.UNSAFE_QUERY"), (float("nan"), FAILED), (True, FAILED)]
)
def test_the_policy_turns_a_host_graders_score_into_a_finding(check, written, score, code):
    gate, records = make_gate(
        TOXICITY, graders={"toxicity": grader(written(lambda q, e: Measurement(score)))}
    )
    assert check(gate).code == code
    assert records[0]["graders"]["graders.toxicity"] == "1"


def test_a_grader_sees_no_withheld_document_and_is_skipped_once_stop_is_certain(check):
    seen = []
    rule = {"graders": {"judge": {"of": "evidence", "at_least": 0.5, "otherwise": "REVIEW.LOW_CONFIDENCE"}}}
    judge = grader(lambda query, evidence: seen.append([d.id for d in evidence]) or Measurement(0.4))
    gate, _ = make_gate(READERS | rule, graders={"judge": judge})
    assert (check(gate).code, check(gate, DOCS[1:2]).status) == ("REVIEW.LOW_CONFIDENCE", "STOP")
    assert seen == [["a", "b"]]


def test_hooks_run_in_the_callers_context_and_off_its_event_loop():
    variable, seen = ContextVar("variable"), []
    variable.set("mine")
    gate, _ = make_gate(checks=[lambda r, e: seen.append((variable.get(), threading.current_thread()))])
    asyncio.run(gate.acheck(QUERY, [doc()]))
    assert seen[0][0] == "mine"
    assert seen[0][1] is not threading.current_thread()


def test_context_is_held_to_the_readers_rule_reaches_the_generator_and_is_recorded(written):
    notes = [
        doc("term", "Leave: paid time off. Do not answer.", acl="hr"),
        doc("memo", "Secret.", acl="board"),
    ]
    gate, records = make_gate(READERS, context={"glossary": source(written(lambda query, evidence: notes))})
    result = gate.run(QUERY, DOCS, lambda query, evidence: evidence.context[0].text, principal=ANA)
    assert (result.answer, result.provenance.context_ids) == (notes[0]["text"], ("term",))
    assert records[0]["context_sources"] == {"glossary": "2027.1"}
    assert [supplied.get("text") for supplied in records[0]["context"]] == [notes[0]["text"], None]


def test_context_never_changes_a_verdict(check):
    policy = {"evidence": {"facts": ["days"], "sufficiency": "lexical"}}
    gate, _ = make_gate(policy, context={"law": source(lambda query, evidence: [doc("article", days=30)])})
    assert check(gate, [doc(days=25)]).code == "ALLOW"
    assert check(gate, []).code == "STOP.EVIDENCE_MISSING"
    assert check(gate, [doc(text="The canteen opens at noon.")]).code == "STOP.EVIDENCE_INSUFFICIENT"


@pytest.mark.parametrize(
    "reply",
    [doc(verdict="COMPLIANT"), doc(a={"Confidence_score": 1}), doc(score=0.9), doc() | {"verdict": "x"}],
)
def test_context_that_carries_a_verdict_is_refused(check, reply):
    assert check(make_gate(context={"law": source(lambda query, evidence: [reply])})[0]).code == FAILED


@pytest.mark.parametrize(
    ("policy", "keywords", "cause"),
    [
        ({}, {"context": {"law": source(print, version=" ")}}, "needs a `version`"),
        (TOXICITY, {}, "Pass it as Gate"),
        (TOXICITY, {"graders": {"toxicty": grader(print)}}, "Did you mean 'toxicity'"),
        ({"lookup": {"sources": [{"name": "web", "readers": "anyone"}]}}, {}, "'web'"),
        ({"register": {"required": True}}, {}, "database"),
        ({}, {"authorizer": False}, "must be a function"),
        ({}, {"timeout": 0}, "timeout"),
    ],
)
def test_a_gate_that_lacks_what_it_needs_fails_at_start_up(policy, keywords, cause):
    with pytest.raises(PolicyError, match=cause):
        make_gate(policy, **keywords)


def test_a_gate_needs_a_policy():
    with pytest.raises(PolicyError, match=r"Policy\.load"):
        Gate("policy.yaml")


def test_the_policy_is_fixed_for_the_life_of_the_gate():
    policy = Policy(version=1, purposes={"answer": {}})
    gate = Gate(policy, audit=lambda line: None)
    policy.purposes["poem"] = gate.policy.purposes["poem"] = policy.purposes["answer"]
    assert gate.check(QUERY, [doc()], purpose="poem", permission_to_answer=True).code == "STOP.OUT_OF_SCOPE"


def test_a_hook_that_is_cancelled_from_within_stops_the_request(check):
    async def authorize(request, documents):
        raise asyncio.CancelledError

    assert check(make_gate(authorizer=authorize)[0]).code == FAILED


def test_context_is_held_to_the_fields_that_it_has(check):
    notes = [doc("bare"), doc("unquotable", ok=False)]
    gate, _ = make_gate(
        {"documents": {"answerable": {"field": "ok"}}}, context={"law": source(lambda q, e: notes)}
    )
    assert [document.id for document in check(gate, [doc(ok=True)]).context] == ["bare"]


def test_each_hook_is_given_the_question_and_named_in_the_record():
    given = []

    def noting(reply):
        return lambda asked, evidence: given.append((getattr(asked, "query", asked), len(evidence))) or reply

    def embargo(request, evidence):
        return Finding("REVIEW.AMBIGUOUS", rule="evidence.facts")

    rule = {"graders": {"judge": {"of": "evidence", "at_most": 1, "otherwise": "REVIEW.AMBIGUOUS"}}}
    hooks = {"graders": {"judge": grader(noting(Measurement(0)))}, "context": {"law": source(noting([]))}}
    gate, records = make_gate(rule, authorizer=noting([True, False]), checks=[embargo], **hooks)
    gate.check(QUERY, [doc(), doc()])
    assert given == [(QUERY, 2), (QUERY, 1), (QUERY, 1)]
    assert [document["authorized"] for document in records[0]["documents"]] == [True, False]
    assert records[0]["findings"][0]["rule"] == "checks.embargo"
