"""GatedQueryEngine, with its own retriever and round an existing engine."""

import pytest

pytest.importorskip("llama_index.core")

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import replace

from llama_index.core import Document, VectorStoreIndex
from llama_index.core.base.response.schema import PydanticResponse, Response
from llama_index.core.llms import CompletionResponse
from llama_index.core.node_parser import TokenTextSplitter
from llama_index.core.postprocessor import MetadataReplacementPostProcessor
from llama_index.core.schema import ImageNode, NodeWithScore, QueryBundle
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters
from pydantic import BaseModel

from boundary_adapters.llamaindex import BoundaryPostprocessor, acting_as
from boundary_core import Code, Finding, Gate, Policy
from tests.adapters.llamaindex.kit import (
    ANSWER,
    BEN,
    BONUS,
    EMBEDDING,
    LEAVE,
    READERS,
    SECRET,
    Down,
    Fixed,
    Model,
    looking_up,
    node,
    own,
    query,
)
from tests.scenarios import POLICY
from tests.support import ANA, OPEN, QUERY, TEXT, doc, make_gate

BUDGET = {"purposes": {"answer": {"max_tokens": 12}}}
LONG = "word " * 200
MODES = [
    "refine",
    "compact",
    "simple_summarize",
    "tree_summarize",
    "accumulate",
    "compact_accumulate",
    "no_text",
    "context_only",
]


class Leave(BaseModel):
    days: int
    note: str


def test_scenarios(scenario, build, ask, streaming, llm):
    gate, records = make_gate(POLICY)
    with acting_as(None, **scenario.options):
        response, text = ask(build(gate, Fixed(*scenario.docs), llm, streaming=streaming))
    decision = response.metadata["decision"]
    scenario.assert_holds(decision, len(llm.prompts))
    assert text == (ANSWER if decision.allowed else decision.guidance)
    assert len(response.source_nodes) == len(decision.evidence)
    assert isinstance(response, Response) is not streaming
    assert [record["id"] for record in records.of_kind("decision")] == [decision.id]
    assert len(records.of_kind("release")) == decision.allowed


@pytest.mark.parametrize("mode", MODES)
def test_every_response_mode_sees_only_what_was_admitted(mode, build, ask, llm):
    gate, _ = make_gate(READERS)
    with acting_as(ANA):
        stopped, _ = ask(build(gate, Fixed(BONUS), llm, response_mode=mode))
        assert (stopped.metadata["decision"].reason, llm.prompts) == ("STOP.PERMISSION_MISSING", [])
        allowed, _ = ask(build(gate, Fixed(LEAVE, BONUS), llm, response_mode=mode))
    assert allowed.metadata["decision"].allowed
    assert SECRET not in repr([allowed, llm.prompts])


def test_a_stopped_question_is_not_retrieved_for(build, ask, llm):
    retriever = Fixed(doc())
    response, _ = ask(build(make_gate()[0], retriever, llm), "Should we fire him?")
    assert (response.metadata["decision"].status, retriever.questions) == ("STOP", [])


def test_policy_fields_of_a_real_index_reach_no_prompt_and_no_response(build, ask, llm):
    metadata = {"acl": "staff,acl-marker", "title": "Leave", "path": "hr/leave.md"}
    page = Document(id_="page", text=f"{TEXT} " * 12, metadata=metadata, excluded_llm_metadata_keys=["path"])
    splitter = TokenTextSplitter(chunk_size=90, chunk_overlap=0)
    index = VectorStoreIndex.from_documents([page], transformations=[splitter], embed_model=EMBEDDING)
    with acting_as(ANA):
        response, _ = ask(build(make_gate(READERS)[0], index.as_retriever(), llm))
    assert [source.node.ref_doc_id for source in response.source_nodes] == ["page", "page"]
    assert "title: Leave" in llm.prompts[0]
    assert "hr/leave.md" not in llm.prompts[0]
    evidence = [document.metadata for document in response.metadata["decision"].evidence]
    assert "acl" not in repr([llm.prompts, response, evidence])


def test_the_callers_nodes_are_not_changed_or_shared(build, llm):
    retriever = Fixed(doc(acl=["staff"], tags=["hr"]))
    before = deepcopy(retriever.nodes)
    with acting_as(ANA):
        response, _ = query(build(make_gate(READERS)[0], retriever, llm))
    response.source_nodes[0].metadata["tags"].append("changed")
    assert retriever.nodes == before


@pytest.mark.parametrize("id", ["same", ""])
def test_nodes_that_share_an_id_are_judged_one_by_one(id):
    nodes = [node(BONUS | {"id": id}), node(LEAVE | {"id": id}), node(BONUS | {"id": id})]
    with acting_as(ANA):
        kept = BoundaryPostprocessor(make_gate(READERS)[0]).postprocess_nodes(nodes, query_str=QUERY)
    assert [source.text for source in kept] == [TEXT]


def test_only_the_judged_text_of_a_picture_is_passed_on(build, llm):
    pictures = [ImageNode(text=text, image="cGl4ZWxz", metadata={"acl": ["staff"]}) for text in (TEXT, "")]
    with acting_as(ANA):
        response, _ = query(
            build(make_gate(READERS)[0], Fixed(*(NodeWithScore(node=p) for p in pictures)), llm)
        )
    assert [source.text for source in response.source_nodes] == [TEXT]
    assert "cGl4ZWxz" not in repr(response)


def test_earlier_postprocessors_are_judged_on_what_they_leave(ask, llm):
    stage = MetadataReplacementPostProcessor(target_metadata_key="window")
    response, _ = ask(
        own(make_gate()[0], Fixed(doc(window="A wider text.")), llm, node_postprocessors=[stage])
    )
    assert response.metadata["decision"].evidence[0].text == "A wider text."


@pytest.mark.parametrize(
    ("rule", "score", "status"),
    [
        (None, None, "ALLOW"),
        (None, 0.016, "ALLOW"),
        ({"at_most": 0.5}, 0.2, "ALLOW"),
        ({"at_most": 0.5}, None, "STOP"),
        ({"at_least": 0.5}, 0.2, "STOP"),
    ],
)
def test_a_score_counts_only_as_the_policy_says_and_a_missing_one_is_not_zero(rule, score, status, llm):
    gate, _ = make_gate({"evidence": rule and {"score": rule}})
    assert query(own(gate, Fixed(doc(score=score)), llm))[0].metadata["decision"].status == status


def test_a_retriever_may_depend_on_the_principal(ask, llm):
    pages = [Document(text=f"{TEXT} {name}", metadata={"tenant": name}) for name in ("acme", "other")]
    index = VectorStoreIndex(pages, embed_model=EMBEDDING)

    def retriever(who):
        return index.as_retriever(
            filters=MetadataFilters(filters=[MetadataFilter(key="tenant", value=who.tenant)])
        )

    gate, _ = make_gate({"documents": {"tenant": {"field": "tenant"}}})
    with acting_as(ANA):
        assert (
            ask(own(gate, index.as_retriever(), llm))[0].metadata["decision"].reason
            == "STOP.CORPUS_VIOLATION"
        )
        assert ask(own(gate, retriever, llm))[1] == ANSWER
    assert ask(own(gate, retriever, llm))[0].metadata["decision"].reason == "STOP.CHECK_FAILED"


def test_the_callers_embedding_reaches_the_retriever(build, llm):
    seen = []
    retriever = Fixed(doc())
    retriever._retrieve = lambda bundle: seen.append(bundle.embedding) or retriever.nodes
    query(build(make_gate()[0], retriever, llm), QueryBundle(QUERY, embedding=[1.0]))
    assert seen == [[1.0]]


async def rewrite_later(words):
    return QUERY


@pytest.mark.parametrize(
    "rewrite", [QUERY, lambda words: QUERY, rewrite_later], ids=["text", "sync", "async"]
)
def test_a_hosts_rewrite_is_what_is_retrieved_for_and_answered(rewrite, build, ask, llm):
    retriever = Fixed(doc())
    with acting_as(ANA, rewrite=rewrite):
        ask(build(make_gate()[0], retriever, llm), "and for part-timers?")
    assert retriever.questions == [QUERY]
    assert QUERY in llm.prompts[0]


def test_forbidden_and_absent_look_alike_when_concealed(build, ask, streaming, llm):
    gate, _ = make_gate(READERS | {"conceal_withheld": True})
    views = []
    for retriever in (Fixed(BONUS), Fixed()):
        with acting_as(ANA):
            response, text = ask(build(gate, retriever, llm, streaming=streaming))
        metadata = response.metadata | {"decision": replace(response.metadata["decision"], id="")}
        views.append((type(response), text, response.source_nodes, metadata))
    assert views[0] == views[1]


def test_a_released_answer_carries_its_provenance_and_the_model_sees_the_rules(build, ask, streaming, llm):
    gate, records = make_gate()
    with acting_as(ANA, rules={"tone": "Be brief."}, confidence=0.9, supervision="OPEN"):
        response, _ = ask(build(gate, Fixed(doc()), llm, streaming=streaming))
    provenance = response.metadata["provenance"]
    assert (provenance.evidence_ids, provenance.rule_ids) == (("leave",), ("tone",))
    assert (provenance.confidence, provenance.supervision) == (0.9, "OPEN")
    assert provenance.token_count == records[-1]["token_count"] > 0
    assert "Be brief." in llm.prompts[0]


def test_tokens_flow_as_they_come(build, llm):
    response = build(make_gate()[0], Fixed(doc()), llm, streaming=True).query(QUERY)
    assert response.metadata["decision"].allowed
    assert (next(response.response_gen), llm.streamed) == ("Twenty-five", 1)


def test_the_budget_cuts_the_answer_and_closes_the_models_stream(build, ask, streaming):
    llm = Model(replies=[LONG])
    response, text = ask(build(make_gate(BUDGET)[0], Fixed(doc()), llm, streaming=streaming))
    assert text.endswith("[...]")
    assert response.metadata["provenance"].cut
    assert response.metadata["provenance"].token_count <= 12
    assert (llm.closed, llm.streamed < 20) == (streaming, True)


def test_the_budget_closes_an_async_models_stream_while_the_loop_still_runs(build):
    class Endless(Model):
        async def astream_complete(self, *_, **__):
            async def words():
                try:
                    while True:
                        yield CompletionResponse(text="", delta="word ")
                finally:
                    closed.set()

            return words()

    async def ask():
        response = await build(make_gate(BUDGET)[0], Fixed(doc()), Endless(), streaming=True).aquery(QUERY)
        text = str(await response.get_response())
        await asyncio.wait_for(closed.wait(), 5)
        return text

    closed = asyncio.Event()
    assert asyncio.run(ask()).endswith("[...]")


def test_an_answer_withheld_at_its_end_leaves_only_the_guidance(build, ask, streaming, llm):
    gate, _ = make_gate(release_checks=[lambda request, evidence, text: [Finding(Code.OUTPUT_WITHHELD)]])
    response, text = ask(build(gate, Fixed(doc()), llm, streaming=streaming))
    decision = response.metadata["decision"]
    assert (decision.reason, text, response.source_nodes) == ("STOP.OUTPUT_WITHHELD", decision.guidance, [])
    assert response.metadata == {"decision": decision, "provenance": None}


@pytest.mark.parametrize(
    ("reply", "status"), [("25 [leave]", "ALLOW"), ("25 [bonus]", "STOP"), ("25", "STOP")]
)
def test_the_model_is_shown_the_ids_that_it_must_cite(reply, status, build):
    llm = Model(replies=[reply])
    gate, _ = make_gate({"purposes": {"answer": {"citations": "evidence"}}})
    assert query(build(gate, Fixed(doc()), llm))[0].metadata["decision"].status == status
    assert "cite_as: [leave]" in llm.prompts[0]


def test_a_structured_answer_is_released_or_withheld_whole(build, ask):
    llm = Model(replies=['{"days": 25, "note": ""}', f'{{"days": 25, "note": "{LONG}"}}'])
    gate, _ = make_gate({"purposes": {"answer": {"max_tokens": 40}}})
    engine = build(gate, Fixed(doc()), llm, output_cls=Leave)
    assert ask(engine)[0].response == Leave(days=25, note="")
    response, text = ask(engine)
    assert isinstance(response, PydanticResponse)
    assert (response.response, response.metadata["decision"].reason) == (None, "STOP.OUTPUT_WITHHELD")
    assert text == str(response.get_response()) == response.metadata["decision"].guidance


def test_an_accepted_lookup_is_marked(build, ask, llm):
    gate, _ = looking_up()
    with acting_as(ANA, accept_lookup=True):
        assert ask(build(gate, Fixed(), llm))[1] == f"{gate.policy.lookup.marker} {ANSWER}"


def test_a_model_that_fails_is_recorded_and_its_error_raised(build, ask, streaming):
    gate, records = make_gate()
    with pytest.raises(ConnectionError):
        ask(build(gate, Fixed(doc()), Model(replies=[ConnectionError()]), streaming=streaming))
    assert [record["outcome"] for record in records.of_kind("release")] == ["failed"]


@pytest.mark.parametrize("read", [0, 1])
def test_an_abandoned_stream_is_recorded(read, build, llm):
    gate, records = make_gate()
    engine = build(gate, Fixed(doc()), llm, streaming=True)
    pieces = engine.query(QUERY).response_gen
    for _ in range(read):
        next(pieces)
    pieces.close()

    async def abandon():
        pieces = (await engine.aquery(QUERY)).response_gen
        for _ in range(read):
            await anext(pieces)
        await pieces.aclose()

    asyncio.run(abandon())
    assert [record["outcome"] for record in records.of_kind("release")] == ["abandoned"] * 2


@pytest.mark.parametrize(("kind", "calls"), [("decision", 0), ("release", 1)])
def test_a_record_that_cannot_be_written_is_a_stop(kind, calls, build, ask, streaming, llm):
    def audit(line):
        if json.loads(line)["kind"] == kind:
            raise OSError("disk full")

    gate = Gate(Policy(version=1, grants=OPEN), audit=audit)
    response, text = ask(build(gate, Fixed(doc()), llm, streaming=streaming))
    decision = response.metadata["decision"]
    assert (decision.reason, len(llm.prompts), response.source_nodes) == ("STOP.CHECK_FAILED", calls, [])
    assert text == (f"{ANSWER}\n\n" if streaming and calls else "") + decision.guidance


def test_a_thread_that_lost_the_identity_is_stopped(build, llm):
    engine = build(make_gate(READERS)[0], Fixed(LEAVE), llm)
    with acting_as(ANA), ThreadPoolExecutor(1) as pool:
        response = pool.submit(engine.query, QUERY).result()
    assert (response.metadata["decision"].reason, llm.prompts) == ("STOP.PERMISSION_MISSING", [])


def test_concurrent_askers_keep_their_own_identities(build, llm):
    engine = build(make_gate(READERS)[0], Fixed(LEAVE, BONUS), llm)

    async def as_task(who):
        with acting_as(who):
            return await engine.aquery(QUERY)

    async def as_tasks():
        return await asyncio.gather(*map(as_task, askers))

    def as_thread(who):
        with acting_as(who):
            return engine.query(QUERY)

    askers = [ANA, BEN, None] * 4
    with ThreadPoolExecutor(6) as pool:
        responses = [*pool.map(as_thread, askers), *asyncio.run(as_tasks())]
    assert [[source.node_id for source in r.source_nodes] for r in responses] == [
        ["leave"],
        ["bonus"],
        [],
    ] * 8


def test_a_stream_read_later_stays_with_whoever_asked(build, llm):
    gate, records = make_gate(READERS)
    with acting_as(ANA):
        response = build(gate, Fixed(LEAVE, BONUS), llm, streaming=True).query(QUERY)
    with acting_as(BEN):
        assert str(response) == ANSWER
    assert SECRET not in llm.prompts[0]
    assert records[-1]["principal"]["id"] == ANA.id


def test_a_retrievers_error_is_a_recorded_stop_and_only_the_log_quotes_it(build, ask, streaming, llm, caplog):
    gate, records = make_gate()
    response, text = ask(build(gate, Down(), llm, streaming=streaming))
    decision = response.metadata["decision"]
    assert (decision.reason, text, llm.prompts) == ("STOP.CHECK_FAILED", decision.guidance, [])
    assert isinstance(response, Response) is not streaming
    assert [record["id"] for record in records.of_kind("decision")] == [decision.id]
    assert SECRET in caplog.text
    assert SECRET not in repr([response, records])


@pytest.mark.parametrize("question", [None, 5, b"leave", ["leave"], "", QueryBundle(None)], ids=repr)
def test_a_question_that_is_not_text_is_a_recorded_stop(question, build, ask, llm):
    gate, records = make_gate()
    decision = ask(build(gate, Fixed(doc()), llm), question)[0].metadata["decision"]
    assert (decision.reason, llm.prompts) == ("STOP.INPUT_INVALID", [])
    assert [record["id"] for record in records] == [decision.id]


def test_an_async_query_belongs_to_its_caller_whoever_awaits_it(build, llm):
    engine = build(make_gate(READERS)[0], Fixed(LEAVE, BONUS), llm)
    nobodys = engine.aquery(QUERY)
    with acting_as(ANA):
        anas = engine.aquery(QUERY)
    with acting_as(BEN):
        assert asyncio.run(anas).metadata["provenance"].evidence_ids == ("leave",)
        assert asyncio.run(nobodys).metadata["decision"].reason == "STOP.PERMISSION_MISSING"
