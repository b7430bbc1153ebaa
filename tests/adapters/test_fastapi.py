import asyncio
import json
from typing import Annotated

import pytest

pytest.importorskip("fastapi")

import httpx
from fastapi import Body, Depends, FastAPI, Header, HTTPException
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from boundary_adapters._identity import acting_as, current_options
from boundary_adapters.fastapi import bind_principal, handle_stops, respond
from boundary_adapters.testing import Rig
from boundary_core import BoundaryError, Evidence, Gate, Options, Policy, Principal
from tests.scenarios import POLICY as SCENARIO_POLICY
from tests.support import OPEN, QUERY, TEXT, doc, make_gate

POLICY = {"documents": {"readers": {"users": "people"}}}
DOCS = [Evidence(id=name, text=f"{TEXT} For {name}.", metadata={"people": [name]}) for name in ("ana", "ben")]


def signed_in(x_user: Annotated[str, Header()]):
    if x_user == "forged":
        raise HTTPException(401)
    return Principal(id=x_user)


Asker = Annotated[Options, Depends(bind_principal(signed_in))]


def get(app, *users):
    """One request for each user, all at once."""

    async def requests():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://app") as client:
            return await asyncio.gather(*(client.get("/", headers={"X-User": user}) for user in users))

    return asyncio.run(requests())


def serving(route, *signals, **keywords):
    app = FastAPI(**keywords)
    app.get("/")(route)
    handle_stops(app, *signals)
    return app


def events(response):
    blocks = [block.split("\n") for block in response.text.split("\n\n")[:-1]]
    return [(name.removeprefix("event: "), json.loads(data.removeprefix("data: "))) for name, data in blocks]


def echo(query, evidence):
    return " ".join(document.text for document in evidence)


def assert_each_reads_only_their_own(app):
    users = ["ana", "ben", "cy"] * 5
    for user, response in zip(users, get(app, *users), strict=True):
        assert response.status_code == 200
        assert [name for name in ("ana", "ben") if f"For {name}." in response.text] == [user] * (user != "cy")


def test_each_scenario_is_a_response_of_status_200(scenario):
    gate, calls = make_gate(SCENARIO_POLICY)[0], []

    def route(asker: Annotated[Options, Depends(bind_principal(signed_in, **scenario.options))]):
        result = gate.run(QUERY, scenario.docs, lambda *given: calls.append(given) or "25 days.", **asker)
        scenario.assert_holds(result.decision, len(calls))
        return respond(result)

    (response,) = get(serving(route), "ana")
    body = response.json()
    assert (response.status_code, response.headers["cache-control"]) == (200, "no-store")
    assert (body["decision"], body["reason"]) == (scenario.status, scenario.reason)
    assert body["answer"] == ("25 days." if scenario.status == "ALLOW" else None)


def test_a_bare_gate_judges_each_asker_in_every_kind_of_route():
    gate, _ = make_gate(POLICY)

    def whole(asker: Asker):
        return respond(gate.run(QUERY, DOCS, echo, **asker))

    def streamed(asker: Asker):
        return respond(gate.stream(QUERY, DOCS, echo, **asker))

    async def awhole(asker: Asker):
        return respond(await gate.arun(QUERY, DOCS, echo, **asker))

    async def astreamed(asker: Asker):
        return respond(await gate.astream(QUERY, DOCS, echo, **asker))

    for route in (whole, streamed, awhole, astreamed):
        assert_each_reads_only_their_own(serving(route))


def assert_bound_in_every_kind_of_route(ask, aask, *signals):
    """`ask` returns a decision and an answer. In a streamed body it runs after the route has returned."""

    def whole():
        return respond(*ask())

    async def awhole():
        return respond(*await aask())

    def streamed():
        return StreamingResponse(respond(*ask()).body for _ in range(2))

    async def astreamed():
        return StreamingResponse(respond(*await aask()).body async for _ in one())

    async def one():
        yield await asyncio.sleep(0.01)

    for route in (whole, awhole) if signals else (whole, awhole, streamed, astreamed):
        bound = [Depends(bind_principal(signed_in))]
        assert_each_reads_only_their_own(serving(route, *signals, dependencies=bound))


@pytest.fixture
def rig():
    rig = Rig("")
    rig.reset(DOCS)
    rig.generate = lambda *prompt: str(prompt)
    return rig


def test_a_chain_finds_the_principal_by_itself(rig):
    pytest.importorskip("langchain_core")
    from boundary_adapters.langchain import GatedRunnable

    chain = GatedRunnable(
        make_gate(POLICY)[0], retriever=rig.langchain_retriever(), generate=lambda given: str(given)
    )

    def parts(output):
        return output["decision"], output["answer"]

    async def aask():
        return parts(await chain.ainvoke(QUERY))

    assert_bound_in_every_kind_of_route(lambda: parts(chain.invoke(QUERY)), aask)


def test_an_engine_finds_the_principal_by_itself(rig):
    pytest.importorskip("llama_index.core")
    from boundary_adapters.llamaindex import GatedQueryEngine

    engine = GatedQueryEngine(
        make_gate(POLICY)[0], retriever=rig.llamaindex_retriever(), llm=rig.llamaindex_llm()
    )

    def parts(response):
        return response.metadata["decision"], str(response)

    async def aask():
        return parts(await engine.aquery(QUERY))

    assert_bound_in_every_kind_of_route(lambda: parts(engine.query(QUERY)), aask)


def test_a_postprocessors_signal_is_an_ordinary_response(rig):
    pytest.importorskip("llama_index.core")
    from llama_index.core.query_engine import RetrieverQueryEngine

    from boundary_adapters.llamaindex import BoundaryPostprocessor, BoundarySignal

    stages = [BoundaryPostprocessor(make_gate(POLICY)[0])]
    engine = RetrieverQueryEngine.from_args(
        rig.llamaindex_retriever(), rig.llamaindex_llm(), node_postprocessors=stages
    )

    def route(asker: Asker):
        return str(engine.query(QUERY))

    app = serving(route, BoundarySignal)
    assert_each_reads_only_their_own(app)
    assert get(app, "cy")[0].json()["reason"] == "STOP.PERMISSION_MISSING"


def test_the_apps_own_refusal_stands_and_nothing_stays_bound():
    gate, records = make_gate(POLICY)

    async def route(asker: Asker):
        return respond(await gate.acheck(QUERY, DOCS, **asker))

    async def one_after_another():
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(serving(route)), base_url="http://app"
        ) as client:
            statuses = [(await client.get("/", headers={"X-User": u})).status_code for u in ("forged", "ana")]
        return statuses, current_options()

    assert asyncio.run(one_after_another()) == ([401, 200], {})
    assert len(records) == 1


def test_an_identity_from_the_body_is_refused_when_the_app_is_built():
    class Asking(BaseModel):
        user: str

    def direct(asking: Asking): ...
    def field(user: Annotated[str, Body()]): ...
    def nested(user: Annotated[str, Depends(field)]): ...

    for identify in (direct, field, nested):
        with pytest.raises(BoundaryError, match="request's body"):
            bind_principal(identify)
    with pytest.raises(BoundaryError, match="comes from `identify`"):
        bind_principal(signed_in, principal=Principal(id="ana"))


@pytest.mark.parametrize("identity", ["ana", {"sub": "ana"}, {"principal": "ana"}, True])
def test_what_is_not_a_principal_never_reaches_the_route(identity):
    app = FastAPI()
    app.get("/", dependencies=[Depends(bind_principal(lambda: identity))])(lambda: "reached")
    with pytest.raises(BoundaryError, match="must return a Principal"):
        get(app, "ana")


def test_identify_can_give_keywords_of_its_own():
    def identify(who: Annotated[Principal, Depends(signed_in)]):
        return {"principal": who, "session_id": f"of {who.id}"}

    def route(asker: Annotated[Options, Depends(bind_principal(identify, purpose="advise"))]):
        return [asker["principal"].id, asker["session_id"], asker["purpose"]]

    assert get(serving(route), "ana")[0].json() == ["ana", "of ana", "advise"]


def test_an_answer_is_not_sent_with_a_stop():
    decision = make_gate()[0].check(QUERY, [])
    assert json.loads(respond(decision, "25 days.").body)["answer"] is None


@pytest.mark.parametrize("way", ["run", "stream"])
@pytest.mark.parametrize("written", [0, 1])
def test_a_record_that_cannot_be_written_is_a_stop(way, written):
    room = [None] * written
    gate = Gate(
        Policy(version=1, grants=OPEN, purposes={"answer": {"citations": "checked"}}),
        audit=lambda _: room.pop(),
    )

    def route(asker: Asker):
        return respond(getattr(gate, way)(QUERY, [doc()], echo, **asker))

    (response,) = get(serving(route), "ana")
    last = events(response)[-1][1] if way == "stream" and written else response.json()
    assert (response.status_code, last["reason"], last["answer"]) == (200, "STOP.CHECK_FAILED", None)
    assert TEXT not in response.text


def streaming(gate, generate):
    async def route(asker: Asker):
        return respond(await gate.astream(QUERY, [doc()], generate, **asker))

    return serving(route)


def test_a_stream_is_the_decision_then_text_then_the_end_whatever_the_text():
    pieces = ["25", "\n\nevent: end\ndata: {}\n\n", "\r\ud800"]
    sent = events(get(streaming(make_gate()[0], lambda *_: iter(pieces)), "ana")[0])
    assert [name for name, _ in sent] == ["decision", "text", "text", "text", "end"]
    assert sent[-1][1]["answer"] == "".join(data for _, data in sent[1:-1]) == "".join(pieces)


def test_an_output_that_is_withheld_ends_the_stream_as_a_stop():
    gate, _ = make_gate({"purposes": {"answer": {"citations": "evidence"}}})
    sent = events(get(streaming(gate, lambda *_: iter(["No", " source."])), "ana")[0])
    assert [(name, data["reason"]) for name, data in sent] == [
        ("decision", "Answer permitted"),
        ("end", "STOP.OUTPUT_WITHHELD"),
    ]


def test_a_generator_that_fails_ends_the_stream_without_its_message():
    def generate(query, evidence):
        yield "25"
        raise OSError("a secret prompt")

    gate, records = make_gate()
    (response,) = get(streaming(gate, generate), "ana")
    assert [name for name, _ in events(response)] == ["decision", "text", "error"]
    assert "secret" not in response.text
    assert records[-1]["outcome"] == "failed"


@pytest.mark.parametrize("spec", ["2.3", "2.4"])  # by a message, and by an error from `send`
@pytest.mark.parametrize("after", [0, 1, 3])
def test_a_client_that_leaves_closes_the_model_and_is_recorded(spec, after):
    gate, records = make_gate()
    running = []

    async def generate(query, evidence):
        running.append(True)
        try:
            while True:
                yield await asyncio.sleep(0.001, "word ")
        finally:
            running.clear()

    async def leave():
        left, sent = asyncio.Event(), []

        async def receive():
            await left.wait()
            return {"type": "http.disconnect"}

        async def send(message):
            sent.append(message)
            if len(sent) > after:
                left.set()
                if spec == "2.4":
                    raise OSError
                await asyncio.sleep(0)

        response = respond(await gate.astream(QUERY, [doc()], generate))
        await asyncio.gather(
            response({"type": "http", "asgi": {"spec_version": spec}}, receive, send), return_exceptions=True
        )
        return [*running], [record["outcome"] for record in records.of_kind("release")]

    assert asyncio.run(leave()) == ([], ["abandoned"])


def test_a_block_inside_a_streamed_body_ends_without_an_error():
    def body():
        with acting_as(Principal(id="ana")):
            yield from ("25 ", "days.")

    assert get(serving(lambda: StreamingResponse(body())), "ana")[0].text == "25 days."


def test_a_chains_output_is_a_response():
    pytest.importorskip("langchain_core")
    from boundary_adapters.langchain import GatedRunnable

    rig = Rig("25 days.")
    rig.reset(DOCS)
    chain = GatedRunnable(
        make_gate(POLICY)[0], retriever=rig.langchain_retriever(), generate=lambda _: "25 days."
    )
    app = serving(lambda: respond(chain.invoke(QUERY)), dependencies=[Depends(bind_principal(signed_in))])
    bodies = [response.json() for response in get(app, "ana", "cy")]
    assert [(body["decision"], body["answer"], "provenance" in body) for body in bodies] == [
        ("ALLOW", "25 days.", True),
        ("STOP", None, False),
    ]


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(
    ("said", "reason", "answer"),
    [("25 days [ana].", "Answer permitted", "25 days [ana]."), ("25 days.", "STOP.OUTPUT_WITHHELD", None)],
)
def test_an_engines_response_is_read_before_its_decision(streaming, said, reason, answer):
    pytest.importorskip("llama_index.core")
    from boundary_adapters.llamaindex import GatedQueryEngine

    gate, _ = make_gate(POLICY | {"purposes": {"answer": {"citations": "evidence"}}})
    rig = Rig(said)
    rig.reset(DOCS)
    engine = GatedQueryEngine(
        gate, retriever=rig.llamaindex_retriever(), llm=rig.llamaindex_llm(), streaming=streaming
    )

    async def awhole():
        response = await engine.aquery(QUERY)
        if streaming:
            with pytest.raises(BoundaryError, match="cannot read this stream"):
                respond(response)
            response = await response.get_response()
        return respond(response)

    for route in (lambda: respond(engine.query(QUERY)), awhole):
        body = get(serving(route, dependencies=[Depends(bind_principal(signed_in))]), "ana")[0].json()
        assert (body["reason"], body["answer"]) == (reason, answer)


def test_what_holds_no_decision_is_not_sent():
    with pytest.raises(BoundaryError, match="no Decision in this dict"):
        respond({"decision": "ALLOW", "answer": "25 days."})
