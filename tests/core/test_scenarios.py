"""The contract's scenarios hold through every entry point of the core."""

import asyncio

import pytest

from boundary_core import boundary_gate
from tests.scenarios import POLICY, SCENARIOS
from tests.support import QUERY, TEXT, Records, doc, make_gate


def by_run(gate, docs, generate, options):
    result = gate.run(QUERY, docs, generate, **options)
    return result.decision, result.answer


def by_arun(gate, docs, generate, options):
    result = asyncio.run(gate.arun(QUERY, docs, generate, **options))
    return result.decision, result.answer


def by_retriever(gate, docs, generate, options):
    return by_run(gate, lambda question: docs, generate, options)


def by_stream(gate, docs, generate, options):
    stream = gate.stream(QUERY, docs, generate, **options)
    return stream.decision, "".join(stream) or None


def by_astream(gate, docs, generate, options):
    async def read():
        stream = await gate.astream(QUERY, docs, generate, **options)
        return stream.decision, "".join([piece async for piece in stream]) or None

    return asyncio.run(read())


def by_check(gate, docs, generate, options):
    decision = gate.check(QUERY, docs, **options)
    return decision, generate(QUERY, decision.evidence) if decision else None


def by_acheck(gate, docs, generate, options):
    decision = asyncio.run(gate.acheck(QUERY, docs, **options))
    return decision, generate(QUERY, decision.evidence) if decision else None


@pytest.mark.parametrize("enter", [by_run, by_arun, by_retriever, by_stream, by_astream, by_check, by_acheck])
def test_scenario(scenario, enter):
    gate, records = make_gate(POLICY)
    records_at_call = []

    def generate(query, evidence):
        records_at_call.append(len(records))
        return TEXT

    decision, answer = enter(gate, scenario.docs, generate, scenario.options)

    scenario.assert_holds(decision, len(records_at_call))
    assert (answer, records_at_call) == ((TEXT, [1]) if scenario.status == "ALLOW" else (None, []))
    (record,) = records.of_kind("decision")
    assert (record["id"], record["reason"]) == (decision.id, scenario.reason)


@pytest.mark.parametrize("scenario", SCENARIOS[:5], ids=lambda scenario: scenario.name)
def test_scenario_through_the_contracts_own_call(scenario):
    options, records = dict(scenario.options), Records()
    permission = options.pop("permission_to_answer")
    decision = boundary_gate(query=QUERY, docs=scenario.docs, permission=permission, audit=records, **options)
    scenario.assert_holds(decision, int(decision.allowed))
    assert [record["id"] for record in records] == [decision.id]


def test_the_short_json_form():
    gate, _ = make_gate({"grants": None})
    allowed = gate.check(QUERY, [doc()], permission_to_answer=True).to_dict()
    assert (
        allowed.items()
        >= {"decision": "ALLOW", "reason": "Answer permitted", "proceed_to_generation": True}.items()
    )
    stopped = gate.check(QUERY, [doc()]).to_dict()
    assert stopped["guidance"] == "Request permission from document owner"
    assert stopped["next_actions"] == ["request_permission", "add_evidence", "reframe_question"]
    assert "proceed_to_generation" not in stopped


def test_the_json_form_with_next_actions():
    gate, _ = make_gate({"grants": None})
    view = gate.check(QUERY, [doc()]).to_dict(full=True)
    assert view["explanation"] == "Retrieved documents do not include permission to generate answers"
    assert view["guidance"]["primary_message"] == "This system does not automate decisions"
    assert view["guidance"]["note"] == "The system will not automatically choose an action. You must decide."
    assert view["guidance"]["next_actions"][0] == {
        "action": "request_permission",
        "description": "Request permission from document owner or administrator",
    }
