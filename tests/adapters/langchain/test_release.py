"""What a gated chain lets out: whole, streamed, or as events."""

import asyncio
from dataclasses import replace

import pytest

pytest.importorskip("langchain_core")

from langchain_core.messages import AIMessage
from langchain_core.output_parsers import CommaSeparatedListOutputParser, JsonOutputParser, StrOutputParser
from langchain_core.runnables import RunnableLambda, RunnablePassthrough

from boundary_adapters.langchain import GatedRunnable
from boundary_core import Code, Finding
from tests.adapters.langchain.fakes import (
    ANSWER,
    LEAVE,
    PAY,
    PROMPT,
    READERS,
    Model,
    Retriever,
    asking,
    collect,
)
from tests.support import QUERY, make_gate

LONG = "word " * 300 + "OKAPI"
BUDGET = {"max_tokens": 20}


def build(reply=ANSWER, purpose=None, parser=None, **keywords):
    gate, records = make_gate(READERS | {"purposes": {"answer": purpose or {}}}, **keywords)
    model = Model(replies=[reply])
    generate = PROMPT | model | parser if parser else PROMPT | model
    retriever = Retriever(found=[LEAVE, PAY]).with_config(tags=["bound"])
    return (
        GatedRunnable(gate, retriever=retriever, generate=generate.with_config(tags=["bound"])),
        model,
        records,
    )


def refuse_all(request, evidence, text):
    return Finding(Code.OUTPUT_WITHHELD, "Never.")


def miscount(text):
    return len(text.split()) if len(text) < 40 else None


@pytest.mark.parametrize(
    ("case", "code"),
    [
        ({}, "ALLOW"),
        ({"reply": LONG, "purpose": BUDGET}, "ALLOW"),
        ({"reply": "25 days [leave]", "purpose": {"citations": "evidence"}}, "ALLOW"),
        ({"reply": '[1, 2, {"a": 3}]', "parser": JsonOutputParser()}, "ALLOW"),
        ({"reply": "a, b, c", "parser": CommaSeparatedListOutputParser()}, "ALLOW"),
        ({"reply": LONG, "purpose": BUDGET | {"over_budget": "withhold"}}, "STOP.OUTPUT_WITHHELD"),
        ({"reply": "See [pay]", "purpose": {"citations": "evidence"}}, "STOP.OUTPUT_WITHHELD"),
        ({"release_checks": [refuse_all]}, "STOP.OUTPUT_WITHHELD"),
        ({"reply": LONG, "purpose": BUDGET, "tokenizer": miscount}, "STOP.CHECK_FAILED"),
    ],
    ids=["plain", "cut", "cited", "json", "list", "over", "miscited", "checked", "stopped midway"],
)
def test_every_form_of_call_gives_what_invoke_gives(ask, case, code):
    chain, _, _ = build(**case)
    outputs = chain.invoke(QUERY, asking()), ask(RunnablePassthrough() | chain, QUERY, asking())
    expected, output = ({**o, "decision": replace(o["decision"], id="")} for o in outputs)
    assert output == expected
    assert output["decision"].code == code
    if code != "ALLOW":
        assert output == {
            "decision": output["decision"],
            "answer": output["decision"].guidance,
            "documents": [],
        }


def test_the_decision_comes_before_the_model_is_called_and_tokens_follow_as_they_come():
    chain, model, records = build()
    stream = chain.stream(QUERY, asking())
    assert (next(stream)["decision"].status, len(records), model.calls) == ("ALLOW", 1, 0)
    assert (next(stream), model.tokens) == ({"answer": "You "}, 1)
    assert [chunk["answer"] for chunk in stream] == ["get ", "25 ", "days.", ""]


def test_a_withheld_stream_is_one_chunk_with_no_allow_before_it():
    (chunk,) = build(release_checks=[refuse_all])[0].stream(QUERY, asking())
    assert (chunk["decision"].reason, chunk["documents"]) == ("STOP.OUTPUT_WITHHELD", [])


@pytest.mark.parametrize("parser", [None, StrOutputParser()], ids=["model", "parser"])
def test_a_budget_ends_the_models_stream(parser):
    chain, model, _ = build(LONG, BUDGET, parser)
    assert "".join(chunk["answer"] for chunk in chain.stream(QUERY, asking())).endswith("[...]")
    assert (model.tokens < 25, model.open_streams) == (True, 0)

    async def cut():
        chunks = [chunk async for chunk in chain.astream(QUERY, asking())]
        for _ in range(100):  # LangChain leaves its inner streams for the event loop to close.
            await asyncio.sleep(0.001 * model.open_streams)
        return chunks[-1]["provenance"].cut, model.tokens < 50, model.open_streams

    assert asyncio.run(cut()) == (True, True, 0)


@pytest.mark.parametrize("taken", [1, 3])
def test_an_abandoned_stream_is_closed_and_recorded(taken):
    chain, model, records = build(LONG, parser=StrOutputParser())

    async def abandon():
        stream = chain.astream(QUERY, asking())
        for _ in range(taken):
            await anext(stream)
        await stream.aclose()
        assert len(records.of_kind("release")) == 2

    stream = chain.stream(QUERY, asking())
    for _ in range(taken):
        next(stream)
    stream.close()
    asyncio.run(abandon())
    assert [record["outcome"] for record in records.of_kind("release")] == ["abandoned"] * 2
    assert (model.tokens < 10, model.open_streams) == (True, 0)


def test_the_answer_is_the_text_of_a_messages_blocks(ask):
    blocks = [
        {"type": "reasoning", "reasoning": "OKAPI"},
        *({"type": "text", "text": t} for t in ("25 ", "days")),
    ]
    answer = ask(build(AIMessage(blocks))[0], QUERY, asking())["answer"]
    assert (type(answer), answer) == (str, "25 days")


def test_a_structured_answer_is_released_whole_or_not_at_all(ask):
    def asked_for(value):
        return ask(build(purpose=BUDGET, parser=RunnableLambda(lambda _: value))[0], QUERY, asking())

    output = asked_for({"days": 25})
    assert (output["structured"], output["answer"]) == ({"days": 25}, '{"days":25}')
    output = asked_for({"days": LONG})
    assert (output["decision"].reason, "structured" in output) == ("STOP.OUTPUT_WITHHELD", False)


def test_events_carry_tokens_but_no_withheld_document():
    events = collect(build()[0].astream_events(QUERY, asking()))
    assert sum(event["event"] == "on_chat_model_stream" for event in events) >= 4
    assert "ZEBRA" not in repr(events)
    assert "KIWI" not in repr(events)


@pytest.mark.parametrize("case", [{"purpose": BUDGET}, {"release_checks": [refuse_all]}])
def test_events_carry_no_token_past_a_release_rule(case):
    chain, model, _ = build("word " * 20 + "OKAPI", **case)
    outer = RunnableLambda(lambda question: chain.invoke(question))
    events = collect(chain.astream_events(QUERY, asking())) + collect(outer.astream_events(QUERY, asking()))
    assert model.calls == 2
    assert "OKAPI" not in repr(events)
    assert not [event for event in events if "model" in event["event"]]
