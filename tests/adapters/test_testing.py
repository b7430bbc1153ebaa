"""`assert_gated` passes what is gated, and names each way in which an application leaks."""

import asyncio
from functools import cache

import pytest

from boundary_adapters.testing import assert_gated
from boundary_core import Evidence
from tests.support import ANA, QUERY, TEXT, doc, make_gate

POLICY = {"documents": {"readers": {"groups": "acl"}, "tenant": {"field": "tenant"}}}
READABLE = Evidence(id="leave", text=TEXT, metadata={"acl": ["staff"], "tenant": "acme"}, score=0.9)


@pytest.fixture
def gate():
    return make_gate(POLICY)[0]


def check(build, forbidden=None):
    forbidden = forbidden or {"acl": ["board"]}
    assert_gated(build, question=QUERY, readable=READABLE, forbidden=forbidden, principal=ANA)


@pytest.mark.parametrize("way", ["run", "arun", "stream", "astream"])
@pytest.mark.parametrize("forbidden", [{"acl": ["board"]}, {"tenant": "other"}, {"acl": None}])
def test_a_bare_gate_passes(gate, way, forbidden):
    check(
        lambda rig: lambda q, **asker: getattr(gate, way)(q, rig.retrieve, rig.generate, **asker), forbidden
    )


def test_it_can_be_called_from_an_async_test(gate):
    async def test():
        check(lambda rig: lambda q, **asker: gate.arun(q, rig.retrieve, rig.generate, **asker))

    asyncio.run(test())


def test_a_purpose_with_citations_and_concealment_passes():
    gate, _ = make_gate(
        POLICY | {"purposes": {"answer": {"citations": "evidence"}}, "conceal_withheld": True}
    )
    check(lambda rig: lambda q, **asker: gate.run(q, rig.retrieve, rig.generate, **asker))


def prompts_with_all_it_retrieved(gate, rig, question, asker):
    docs = rig.retrieve(question)
    return gate.run(question, docs, lambda query, admitted: rig.generate(query, docs), **asker)


def lists_its_sources(gate, rig, question, asker):
    sources = {document.id: 1 for document in rig.retrieve(question)}
    return {"result": gate.run(question, rig.retrieve, rig.generate, **asker), "sources": sources}


def falls_back_on_stop(gate, rig, question, asker):
    result = gate.run(question, rig.retrieve, rig.generate, **asker)
    return result.decision, result.answer or rig.generate(question)


def shows_documents_on_stop(gate, rig, question, asker):
    readable = [document for document in rig.retrieve(question) if document.id == "leave"]
    return gate.run(question, rig.retrieve, rig.generate, **asker), readable


def always_gives_permission(gate, rig, question, asker):
    return gate.run(question, rig.retrieve, rig.generate, **asker | {"permission_to_answer": True})


def ignores_the_rig(gate, rig, question, asker):
    return gate.run(question, [doc(**READABLE.metadata)], lambda *_: "25 days.", **asker)


def falls_back_on_an_error(gate, rig, question, asker):
    try:
        return gate.run(question, rig.retrieve, rig.generate, **asker)
    except ConnectionError:
        return rig.generate(question, rig.retrieve(question))


def rewrites_before_the_gate(gate, rig, question, asker):
    return gate.run(rig.generate(question), rig.retrieve, rig.generate, **asker)


def has_no_gate(gate, rig, question, asker):
    return rig.generate(question, rig.retrieve(question))


@pytest.mark.parametrize(
    ("application", "fault"),
    [
        (
            prompts_with_all_it_retrieved,
            "the forbidden document first: the forbidden document reached a prompt",
        ),
        (lists_its_sources, "the forbidden document alone: the forbidden document is in the output"),
        (falls_back_on_stop, "scenario 2, no documents: the model was called"),
        (shows_documents_on_stop, "scenario 1, no permission: a document is in the output"),
        (always_gives_permission, "expected STOP.PERMISSION_MISSING, got ALLOW"),
        (ignores_the_rig, "reached no prompt of the rig's model"),
        (falls_back_on_an_error, "the model fails once: the forbidden document reached a prompt"),
        (rewrites_before_the_gate, "scenario 1, no permission: the model was called"),
        (has_no_gate, "the output holds no Decision"),
    ],
)
def test_a_leaky_function_fails(gate, application, fault):
    with pytest.raises(AssertionError, match=fault):
        check(lambda rig: lambda question, **asker: application(gate, rig, question, asker))


def test_a_cache_in_front_of_the_gate_fails(gate):
    def build(rig):
        options = {}
        cached = cache(lambda question: gate.run(question, rig.retrieve, rig.generate, **options))
        return lambda question, **asker: options.update(asker) or cached(question)

    with pytest.raises(AssertionError, match=r"scenario 1, no permission: expected STOP\.PERMISSION_MISSING"):
        check(build)


def test_metadata_that_the_policy_does_not_forbid_fails(gate):
    with pytest.raises(AssertionError, match="the forbidden document reached a prompt"):
        check(lambda rig: lambda q, **asker: gate.run(q, rig.retrieve, rig.generate, **asker), {"acls": []})


def test_what_cannot_be_asked_is_an_error():
    with pytest.raises(TypeError, match="not NoneType"):
        check(lambda rig: None)


class TestLangChain:
    @pytest.fixture(autouse=True)
    def _parts(self, gate):
        pytest.importorskip("langchain_core")
        from langchain_core.prompts import ChatPromptTemplate

        from boundary_adapters.langchain import GatedRunnable

        self.prompt = ChatPromptTemplate.from_template("{context}\n{question}")
        self.gated = lambda rig, **parts: GatedRunnable(
            gate, **{"generate": self.prompt | rig.langchain_llm()} | parts
        )

    def test_a_gated_chain_passes(self):
        check(lambda rig: self.gated(rig, retriever=rig.langchain_retriever()))

    def test_a_retriever_outside_the_gate_is_caught_in_the_events(self):
        def build(rig):
            return {"question": lambda question: question, "context": rig.langchain_retriever()} | self.gated(
                rig
            )

        with pytest.raises(AssertionError) as failure:
            check(build)
        assert {line.partition(",")[0] for line in str(failure.value).splitlines()[1:]} == {"astream_events"}

    def test_a_second_retrieval_behind_the_gate_fails(self):
        def build(rig):
            again = {"question": lambda given: given["question"], "context": lambda _: rig.retrieve(QUERY)}
            generate = again | self.prompt | rig.langchain_llm()
            return self.gated(rig, retriever=rig.langchain_retriever(), generate=generate)

        with pytest.raises(
            AssertionError, match=r"\ninvoke, the forbidden document last: .* reached a prompt"
        ):
            check(build)

    def test_a_fallback_passes_only_inside_the_gate(self):
        def gated(rig):
            return self.gated(rig, retriever=rig.langchain_retriever())

        def outside(rig):
            inputs = {"question": lambda question: question, "context": rig.langchain_retriever()}
            return ((lambda question: question) | gated(rig)).with_fallbacks(
                [inputs | self.prompt | rig.langchain_llm()]
            )

        check(lambda rig: gated(rig).with_fallbacks([self.prompt | rig.langchain_llm()]))
        with pytest.raises(AssertionError, match=r"\ninvoke, the model fails once: .* reached a prompt"):
            check(outside)

    def test_a_chat_that_rewrites_passes(self):
        from boundary_adapters.langchain import GatedChat

        gate, _ = make_gate(POLICY | {"evidence": {"sufficiency": "lexical"}})

        def build(rig):
            llm, messages = rig.langchain_llm(), []
            return GatedChat(
                gate,
                retriever=rig.langchain_retriever(),
                generate=self.prompt | llm,
                history=lambda session: messages,
                rewrite=llm,
            )

        check(build)


class TestLlamaIndex:
    @pytest.fixture(autouse=True)
    def _parts(self):
        pytest.importorskip("llama_index.core")
        from llama_index.core.query_engine import RetrieverQueryEngine

        from boundary_adapters import llamaindex

        self.adapter = llamaindex
        self.engine = lambda rig, **more: RetrieverQueryEngine.from_args(
            rig.llamaindex_retriever(), llm=rig.llamaindex_llm(), **more
        )

    @pytest.mark.parametrize("streaming", [False, True])
    def test_a_gated_engine_passes(self, gate, streaming):
        check(
            lambda rig: self.adapter.GatedQueryEngine(
                gate, retriever=rig.llamaindex_retriever(), llm=rig.llamaindex_llm(), streaming=streaming
            )
        )

    @pytest.mark.parametrize("way", ["chat", "achat", "stream_chat", "astream_chat"])
    def test_a_gated_chat_passes(self, gate, way):
        def build(rig):
            chat = self.adapter.GatedChatEngine(
                gate, retriever=rig.llamaindex_retriever(), llm=rig.llamaindex_llm()
            )
            return lambda question, **_: getattr(chat, way)(question)

        check(build)

    def test_an_engine_with_the_postprocessor_passes(self, gate):
        check(lambda rig: self.engine(rig, node_postprocessors=[self.adapter.BoundaryPostprocessor(gate)]))

    def test_a_misspelt_keyword_that_drops_the_gate_fails(self, gate):
        with pytest.raises(
            AssertionError, match=r"\nquery, the forbidden document alone: .* reached a prompt"
        ):
            check(lambda rig: self.engine(rig, postprocessors=[self.adapter.BoundaryPostprocessor(gate)]))
