"""GatedQueryEngine round composed and custom engines, and what it refuses to be built on."""

import pytest

pytest.importorskip("llama_index.core")

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context

from llama_index.core import SummaryIndex, VectorStoreIndex, get_response_synthesizer
from llama_index.core import query_engine as engines
from llama_index.core.base.response.schema import Response
from llama_index.core.chat_engine import CondenseQuestionChatEngine
from llama_index.core.evaluation import RelevancyEvaluator
from llama_index.core.indices.query.query_transform import HyDEQueryTransform
from llama_index.core.postprocessor import (
    LLMRerank,
    MetadataReplacementPostProcessor,
    PrevNextNodePostprocessor,
)
from llama_index.core.question_gen import LLMQuestionGenerator
from llama_index.core.retrievers import QueryFusionRetriever, RecursiveRetriever
from llama_index.core.schema import IndexNode
from llama_index.core.selectors import LLMMultiSelector
from llama_index.core.storage.docstore import SimpleDocumentStore
from llama_index.core.tools import QueryEngineTool

from boundary_adapters.llamaindex import BoundaryPostprocessor, GatedQueryEngine, acting_as
from boundary_core import PolicyError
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
    citing,
    holding,
    looking_up,
    node,
    own,
    query,
    wrapped,
)
from tests.scenarios import POLICY
from tests.support import ANA, QUERY, doc, make_gate

SICK = doc("sick", "Employees get 10 days of sick leave.", acl=["staff"])


def tools_of(inner):
    return [QueryEngineTool.from_defaults(engine, name=f"t{n}") for n, engine in enumerate(inner)]


def sub_questions(inner, llm, question=QUERY, **keywords):
    plan = [{"sub_question": question, "tool_name": f"t{n}"} for n in range(len(inner))]
    planner = LLMQuestionGenerator.from_defaults(Model(replies=[f"```json\n{json.dumps(plan)}\n```"]))
    return engines.SubQuestionQueryEngine.from_defaults(
        tools_of(inner), llm, planner, verbose=False, **keywords
    )


def sub_questions_in_turn(inner, llm):
    return sub_questions(inner, llm, use_async=False)


def router(inner, llm):
    choices = [{"choice": n + 1, "reason": "fits"} for n in range(len(inner))]
    selector = LLMMultiSelector.from_defaults(Model(replies=[json.dumps(choices)]))
    return engines.RouterQueryEngine(selector, tools_of(inner), llm)


class Custom(engines.CustomQueryEngine):
    answer: object

    def custom_query(self, query_str):
        return self.answer(query_str)


@pytest.fixture(params=[sub_questions, sub_questions_in_turn, router])
def compose(request):
    return request.param


@pytest.mark.parametrize("compose", [sub_questions, router])
def test_scenarios(scenario, compose, ask, llm):
    gate, records = make_gate(POLICY)
    summariser = Model()
    engine = GatedQueryEngine(gate, engine=compose([holding(gate, Fixed(*scenario.docs), llm)], summariser))
    with acting_as(None, **scenario.options):
        response, _ = ask(engine)
    scenario.assert_holds(response.metadata["decision"], len(llm.prompts))
    assert len(summariser.prompts) == (scenario.status == "ALLOW" and compose is sub_questions)
    assert len(records.of_kind("decision")) == 1


@pytest.mark.parametrize("inner", [holding, own, wrapped])
def test_a_stop_in_one_part_ends_the_request_before_the_summary(compose, inner, ask, llm):
    gate, _ = make_gate(READERS)
    summariser = Model()
    parts = [inner(gate, Fixed(BONUS), llm), inner(gate, Fixed(LEAVE), llm)]
    with acting_as(ANA):
        response, text = ask(GatedQueryEngine(gate, engine=compose(parts, summariser)))
    decision = response.metadata["decision"]
    assert (decision.reason, text, response.source_nodes) == (
        "STOP.PERMISSION_MISSING",
        decision.guidance,
        [],
    )
    assert summariser.prompts == []
    assert SECRET not in repr(llm.prompts)


def test_a_stop_cancels_the_answer_that_a_parallel_part_is_waiting_for():
    gate, records = make_gate(READERS)
    waiting, events = asyncio.Event(), []

    class Slow(Model):
        async def acomplete(self, *_, **__):
            waiting.set()
            try:
                await asyncio.sleep(5)
            except asyncio.CancelledError:
                events.append("cancelled")
                raise

    class Late(Fixed):
        async def _aretrieve(self, query_bundle):
            await waiting.wait()
            return self.nodes

    parts = [own(gate, Fixed(LEAVE), Slow()), own(gate, Late(BONUS), Slow())]
    engine = GatedQueryEngine(gate, engine=sub_questions(parts, Model()))

    async def ask():
        response = await engine.aquery(QUERY)
        return response.metadata["decision"].reason, [*events]

    with acting_as(ANA):
        assert asyncio.run(ask()) == ("STOP.PERMISSION_MISSING", ["cancelled"])
    assert [record["decision"] for record in records.of_kind("decision")] == ["ALLOW", "STOP"]


@pytest.mark.parametrize("inner", [holding, own])
def test_a_composed_answer_is_released_once_on_all_its_evidence(compose, inner, ask):
    gate, records = make_gate(READERS | {"purposes": {"answer": {"max_tokens": 12}}})
    llm = Model(replies=["unreleased " * 50])
    parts = [inner(gate, Fixed(LEAVE, BONUS), llm), inner(gate, Fixed(SICK), llm)]
    with acting_as(ANA):
        response, text = ask(GatedQueryEngine(gate, engine=compose(parts, Model(replies=["word " * 50]))))
    assert text.endswith("word [...]")
    assert sorted(response.metadata["provenance"].evidence_ids) == ["leave", "sick"]
    assert [source.node_id for source in response.source_nodes] == ["leave", "sick"]
    assert "unreleased" not in repr(response)
    assert len(records.of_kind("release")) == 1


def test_a_sync_query_inside_a_running_loop_keeps_its_identity(llm):
    gate, _ = make_gate(READERS)
    engine = GatedQueryEngine(gate, engine=sub_questions([holding(gate, Fixed(LEAVE), llm)], llm))

    async def handler():
        return engine.query(QUERY)

    with acting_as(ANA):
        assert str(asyncio.run(handler())) == ANSWER


def test_parts_that_disagree_go_to_review_before_the_summary(compose, ask, llm):
    gate, _ = make_gate({"evidence": {"facts": ["days"]}})
    summariser = Model()
    parts = [own(gate, Fixed(doc(str(days), days=days)), llm) for days in (20, 25)]
    response, _ = ask(GatedQueryEngine(gate, engine=compose(parts, summariser)))
    assert (response.metadata["decision"].reason, summariser.prompts) == ("REVIEW.EVIDENCE_CONFLICT", [])


def test_an_answer_that_mixes_a_lookup_with_retrieved_evidence_is_withheld(llm):
    gate, _ = looking_up()
    parts = [own(gate, Fixed(), llm), own(gate, Fixed(doc()), llm)]
    with acting_as(ANA, accept_lookup=True):
        response, _ = query(GatedQueryEngine(gate, engine=router(parts, llm)))
    assert response.metadata["decision"].reason == "STOP.OUTPUT_WITHHELD"
    assert len(llm.prompts) == 1


@pytest.mark.parametrize(
    ("words", "planned"), [("Should we fire him?", QUERY), (QUERY, "Should we fire him?")]
)
def test_both_the_users_words_and_the_planners_are_judged(words, planned, llm):
    gate, _ = make_gate()
    inner = sub_questions([holding(gate, Fixed(doc()), llm)], llm, planned)
    response, _ = query(GatedQueryEngine(gate, engine=inner), words)
    assert (response.metadata["decision"].status, llm.prompts) == ("STOP", [])
    assert len(inner._question_gen._llm.prompts) == (words == QUERY)


def test_a_gated_engine_that_is_not_outermost_gives_its_host_only_the_guidance(llm):
    with acting_as(ANA):
        sub_questions([own(make_gate(READERS)[0], Fixed(BONUS), llm)], llm).query(QUERY)
    assert "Request permission" in llm.prompts[0]
    assert SECRET not in llm.prompts[0]


def retrying(inner, llm):
    return engines.RetryQueryEngine(inner, RelevancyEvaluator(llm))


def transforming(inner, llm):
    return engines.TransformQueryEngine(inner, HyDEQueryTransform(Model()))


@pytest.mark.parametrize("host", [retrying, transforming])
def test_retry_and_transform_engines(host, ask, streaming):
    gate, _ = make_gate(READERS)
    llm = Model(replies=[ANSWER, "YES"])
    engine = GatedQueryEngine(gate, engine=host(holding(gate, Fixed(BONUS), llm, streaming=streaming), llm))
    with acting_as(ANA):
        response, _ = ask(engine)
    assert (response.metadata["decision"].status, llm.prompts) == ("STOP", [])
    assert isinstance(response, Response) is not streaming
    with acting_as(BEN):
        assert ask(engine)[1] == ANSWER


def test_a_citation_engines_pieces_count_as_the_admitted_nodes(ask, llm):
    gate, _ = make_gate(READERS)
    with acting_as(ANA):
        response, text = ask(GatedQueryEngine(gate, engine=citing(gate, Fixed(LEAVE, BONUS), llm)))
    assert (text, len(response.source_nodes) > 1) == (ANSWER, True)


def test_a_host_that_swallows_errors_does_not_reach_its_fallback(ask, llm):
    gate, _ = make_gate()

    def answer(question):
        with suppress(Exception):
            return holding(gate, Fixed(), llm).query(question)
        return llm.complete(question).text

    response, _ = ask(GatedQueryEngine(gate, engine=Custom(answer=answer)))
    assert (response.metadata["decision"].reason, llm.prompts) == ("STOP.EVIDENCE_MISSING", [])


def test_a_host_that_swallows_everything_still_ends_in_the_stop(ask, llm):
    gate, _ = make_gate()

    def answer(question):
        for retriever in (Fixed(), Fixed(doc())):
            with suppress(BaseException):
                return holding(gate, retriever, llm).query(question)
        return "Made up."

    response, _ = ask(GatedQueryEngine(gate, engine=Custom(answer=answer)))
    assert (response.metadata["decision"].reason, llm.prompts) == ("STOP.EVIDENCE_MISSING", [])


def test_a_hosts_own_thread_has_no_identity(llm):
    gate, _ = make_gate(READERS)
    inner = holding(gate, Fixed(LEAVE), llm)
    with acting_as(ANA), ThreadPoolExecutor(1) as pool:
        engine = Custom(answer=lambda question: pool.submit(inner.query, question).result())
        response, _ = query(GatedQueryEngine(gate, engine=engine))
    assert (response.metadata["decision"].reason, llm.prompts) == ("STOP.PERMISSION_MISSING", [])


def test_work_that_outlives_a_request_is_not_judged_as_its_asker(llm):
    gate, _ = make_gate(READERS)
    inner, contexts = own(gate, Fixed(LEAVE, BONUS), llm), []

    def as_ben():
        with acting_as(BEN):
            return inner.query(QUERY)

    engine = Custom(answer=lambda question: contexts.append(copy_context()) or inner.query(question))
    with acting_as(ANA):
        GatedQueryEngine(gate, engine=engine).query(QUERY)
    assert contexts[0].run(as_ben).metadata["provenance"].evidence_ids == ("bonus",)


def added(nodes):
    return [*nodes, node(BONUS)]


def reworded(nodes):
    nodes[0].node.text = SECRET
    return nodes


def annotated(nodes):
    nodes[0].metadata["note"] = SECRET
    return nodes


@pytest.mark.parametrize(
    ("tamper", "cause"),
    [
        (added, "added or changed"),
        (reworded, "added or changed"),
        (annotated, "added or changed"),
        (lambda nodes: [], "no source nodes"),
    ],
)
def test_an_answer_whose_nodes_are_not_the_admitted_ones_is_withheld(tamper, cause, ask):
    gate, records = make_gate()

    def answer(question):
        nodes = BoundaryPostprocessor(gate).postprocess_nodes([node(doc())], query_str=question)
        return Response(SECRET, tamper(nodes))

    response, _ = ask(GatedQueryEngine(gate, engine=Custom(answer=answer)))
    assert response.metadata["decision"].reason == records[-1]["reason"] == "STOP.OUTPUT_WITHHELD"
    assert cause in response.metadata["decision"].detail
    assert SECRET not in repr(response)


def test_an_answer_that_no_decision_covers_is_withheld(ask):
    gate, records = make_gate()
    response, _ = ask(GatedQueryEngine(gate, engine=Custom(answer=lambda _: Response(SECRET, [node(BONUS)]))))
    assert "No decision covers" in response.metadata["decision"].detail
    assert SECRET not in repr(response)
    assert [record["reason"] for record in records.of_kind("decision")] == ["STOP.OUTPUT_WITHHELD"]


def test_a_gated_engine_can_be_the_query_engine_of_a_streaming_condensing_chat(llm):
    chat = CondenseQuestionChatEngine.from_defaults(
        own(make_gate()[0], Fixed(), llm, streaming=True), llm=llm
    )
    assert "".join(chat.stream_chat(QUERY).response_gen) == "Add relevant documents or reframe question"


def unsound(gate, llm):
    """Each cause, and the keywords that meet it."""
    index = VectorStoreIndex([node(doc()).node], embed_model=EMBEDDING)
    stage, plain, gated = BoundaryPostprocessor(gate), index.as_query_engine(llm), holding(gate, Fixed(), llm)
    linked = SummaryIndex(objects=[IndexNode(text="Leave", index_id="leave", obj=plain)]).as_retriever()
    recursive = RecursiveRetriever("root", {"root": Fixed()}, {"leave": plain})
    later = [
        PrevNextNodePostprocessor(docstore=SimpleDocumentStore()),
        MetadataReplacementPostProcessor("window"),
    ]
    yield "has no gate", {"engine": index.as_query_engine(llm, node_postprocesors=[stage])}
    yield (
        "has no gate",
        {
            "engine": engines.RetrieverQueryEngine.from_args(
                index.as_retriever(node_postprocessors=[stage]), llm
            )
        },
    )
    yield "has no gate", {"engine": router([gated, plain], llm)}
    for after in later:
        yield (
            "runs after the gate",
            {"engine": index.as_query_engine(llm, node_postprocessors=[stage, after])},
        )
    yield "another Gate", {"engine": holding(make_gate()[0], Fixed(), llm)}
    yield "another Gate", {"engine": router([own(make_gate()[0], Fixed(), llm)], llm)}
    yield "cannot be looked into", {"engine": router([Custom(answer=str)], llm)}
    yield (
        "new engine of its own",
        {"engine": engines.RetrySourceQueryEngine(gated, RelevancyEvaluator(llm), llm)},
    )
    yield (
        "does not all pass",
        {"engine": engines.MultiStepQueryEngine(gated, None, get_response_synthesizer(llm))},
    )
    yield "use GatedChatEngine", {"engine": index.as_chat_engine("simple", llm)}
    yield "ignores the admitted", {"engine": holding(gate, Fixed(), llm, response_mode="generation")}
    yield "ignores the admitted", {"retriever": Fixed(), "response_mode": "generation"}
    yield "links to a query engine", {"retriever": linked}
    yield "links to a query engine", {"retriever": RecursiveRetriever("root", {"root": linked})}
    yield "links to a query engine", {"engine": holding(gate, recursive, llm)}
    yield "Remove the extra", {"retriever": Fixed(), "node_postprocessors": [stage]}
    yield "as_retriever", {"retriever": index}
    yield "as_retriever", {}
    yield "Give it alone", {"engine": gated, "streaming": True}
    yield (
        "Leave out",
        {"retriever": Fixed(), "llm": llm, "response_synthesizer": get_response_synthesizer(llm)},
    )


def test_what_cannot_be_gated_is_refused_when_built_with_the_reason(llm):
    gate, _ = make_gate()
    for cause, keywords in unsound(gate, llm):
        with pytest.raises(PolicyError, match=cause):
            GatedQueryEngine(gate, **keywords)


def test_a_misspelt_keyword_is_an_error(llm):
    with pytest.raises(TypeError, match="node_postprocesors"):
        own(make_gate()[0], Fixed(), llm, node_postprocesors=[])


def test_a_model_before_the_gate_is_warned_of(llm):
    with pytest.warns(UserWarning, match="LLMRerank runs before the gate"):
        own(make_gate()[0], Fixed(), llm, node_postprocessors=[LLMRerank(llm=llm)])


class Reranking(Fixed):
    def __init__(self, llm):
        super().__init__()
        self.stage = LLMRerank(llm=llm)


@pytest.mark.parametrize("depth", ["alone", "fused", "own class"])
def test_a_retriever_that_shows_documents_to_a_model_is_warned_of(depth, build, llm):
    reading = SummaryIndex([node(BONUS).node]).as_retriever(retriever_mode="llm", llm=llm)
    retrievers = {
        "alone": reading,
        "fused": QueryFusionRetriever([reading], llm),
        "own class": Reranking(llm),
    }
    with pytest.warns(UserWarning, match="(SummaryIndexLLMRetriever|Reranking) runs before the gate"):
        build(make_gate()[0], retrievers[depth], llm)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_retriever_whose_model_sees_only_the_question_is_not_warned_of(build, llm):
    writer = Model(replies=[QUERY])
    fused = QueryFusionRetriever([Fixed(LEAVE, BONUS)], writer, use_async=False)
    with acting_as(ANA):
        assert query(build(make_gate(READERS)[0], fused, llm))[1] == ANSWER
    assert [SECRET in prompt for prompt in writer.prompts] == [False]


@pytest.mark.parametrize("inner", [holding, own, wrapped])
@pytest.mark.parametrize("order", [1, -1], ids=["last", "first"])
def test_a_retrievers_error_in_one_part_ends_the_request_before_the_summary(order, compose, inner, ask, llm):
    gate, records = make_gate()
    summariser = Model()
    parts = [inner(gate, Fixed(doc()), llm), inner(gate, Down(), llm)][::order]
    response, _ = ask(GatedQueryEngine(gate, engine=compose(parts, summariser)))
    decision = response.metadata["decision"]
    assert (decision.reason, summariser.prompts, response.source_nodes) == ("STOP.CHECK_FAILED", [], [])
    assert [r["id"] for r in records.of_kind("decision") if r["decision"] == "STOP"] == [decision.id]


def test_an_error_of_a_model_before_the_decision_is_a_stop_and_after_it_is_raised(ask, llm):
    gate, records = make_gate()
    broken = Model(replies=[ConnectionError()])
    early = engines.TransformQueryEngine(holding(gate, Fixed(doc()), llm), HyDEQueryTransform(broken))
    decision = ask(GatedQueryEngine(gate, engine=early))[0].metadata["decision"]
    assert (decision.reason, decision.id) == ("STOP.CHECK_FAILED", records[-1]["id"])
    with pytest.raises(ConnectionError):
        ask(GatedQueryEngine(gate, engine=router([holding(gate, Fixed(doc()), broken)], llm)))
    assert records[-1]["outcome"] == "failed"


def test_a_request_cancelled_before_its_decision_is_recorded_and_stays_cancelled(llm):
    class Cancelled(Fixed):
        async def _aretrieve(self, query_bundle):
            asyncio.current_task().cancel()
            await asyncio.sleep(5)

    gate, records = make_gate()
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(wrapped(gate, Cancelled(), llm).aquery(QUERY))
    assert [record["reason"] for record in records.of_kind("decision")] == ["STOP.CHECK_FAILED"]


def test_what_a_routers_model_wrote_does_not_leave(ask, llm):
    gate, _ = make_gate()
    selector = LLMMultiSelector.from_defaults(Model(replies=['[{"choice": 1, "reason": "unreleased"}]']))
    inner = engines.RouterQueryEngine(selector, tools_of([holding(gate, Fixed(doc()), llm)]), llm)
    response, text = ask(GatedQueryEngine(gate, engine=inner))
    assert (text, response.metadata.keys()) == (ANSWER, {"leave", "decision", "provenance"})
    assert "unreleased" not in repr(response)
