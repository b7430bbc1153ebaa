"""A gated chain calls its model only on ALLOW, with only what was admitted."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module

import pytest

pytest.importorskip("langchain_core")

from langchain_core.caches import InMemoryCache
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.output_parsers import JsonOutputParser
from langchain_core.runnables import RunnableLambda, RunnablePassthrough
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langchain_core.vectorstores import InMemoryVectorStore

from boundary_adapters.langchain import GatedRunnable, acting_as
from boundary_core import Gate, MissingExtraError, Policy, fill_rules
from tests.adapters.langchain.fakes import (
    ANSWER,
    BEN,
    ENTRY_POINTS,
    LEAVE,
    PAY,
    PROMPT,
    READERS,
    Model,
    Retriever,
    asking,
    collect,
    documents_of,
    unwritable,
)
from tests.scenarios import POLICY
from tests.support import ANA, OPEN, QUERY, TEXT, doc, make_gate

HR_ONLY = {"grants": [{"to": {"groups": ["hr"]}}]}


def build(policy=READERS, found=(LEAVE, PAY), model=None, **keywords):
    gate, records = make_gate(policy, **keywords)
    model = model or Model()
    return GatedRunnable(gate, retriever=Retriever(found=found), generate=PROMPT | model), model, records


@pytest.mark.parametrize("entry", ENTRY_POINTS)
@pytest.mark.parametrize("retrieves", [True, False], ids=["retriever", "context"])
def test_scenarios(scenario, entry, retrieves):
    gate, records = make_gate(POLICY)
    model, documents = Model(), documents_of(scenario)
    retriever = Retriever(found=documents) if retrieves else None
    chain = GatedRunnable(gate, retriever=retriever, generate=PROMPT | model)
    given = QUERY if retrieves else {"question": QUERY, "context": documents}
    output = ENTRY_POINTS[entry](chain, given, {"configurable": scenario.options})
    decision = output["decision"]
    scenario.assert_holds(decision, model.calls)
    assert output["answer"] == (ANSWER if decision.allowed else decision.guidance)
    assert output["documents"] == (documents if decision.allowed else [])
    assert set(output) - {"decision", "answer", "documents"} == ({"provenance"} if decision else set())
    assert [record["id"] for record in records.of_kind("decision")] == [decision.id]


def test_a_withheld_document_and_reader_lists_reach_no_prompt_and_no_output(ask):
    chain, model, _ = build()
    output = ask(chain, QUERY, asking())
    assert model.prompts[0][0].content == f"[leave] {TEXT}\n\n{QUERY}"
    assert output["documents"] == [Document(TEXT, id="leave", metadata={"page": 3})]
    assert output["decision"].evidence[0].metadata == {"page": 3}
    assert output["provenance"].evidence_ids == ("leave",)
    assert LEAVE.metadata == {"acl": ["staff", "KIWI"], "page": 3}


@pytest.mark.parametrize("name", [None, "same"])
def test_documents_with_no_id_or_one_id_are_judged_one_by_one(name):
    chain, _, _ = build(found=[d.model_copy(update={"id": name}) for d in (PAY, LEAVE, PAY)])
    assert [d.page_content for d in chain.invoke(QUERY, asking())["documents"]] == [TEXT]


def test_concealed_outputs_differ_only_in_the_id(ask):
    policy = READERS | {"conceal_withheld": True}
    outputs = [ask(build(policy, found)[0], QUERY, asking()) for found in ([PAY], [])]
    forbidden, absent = ({**o, "decision": replace(o["decision"], id="")} for o in outputs)
    assert forbidden == absent
    assert absent["decision"].reason == "STOP.EVIDENCE_MISSING"


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        (None, {}, 'no "context"'),
        (QUERY, {}, 'no "context"'),
        ({"input": QUERY, "context": [LEAVE]}, {}, 'no "question"'),
        ({"question": 7, "context": [LEAVE]}, {}, "must be text"),
        ({"question": QUERY, "context": TEXT}, {}, "list of Documents, not str"),
        ({"question": QUERY, "context": LEAVE}, {}, "list of Documents, not Document"),
        ({"question": QUERY, "context": None}, {}, "list of Documents, not NoneType"),
        ({"question": QUERY, "context": [LEAVE, doc()]}, {}, "only Documents, not dict"),
        ({"question": QUERY, "context": [LEAVE]}, {"principal": "u17"}, "must be a Principal"),
        ({"question": QUERY, "context": [LEAVE]}, {"principal": ANA.to_dict()}, "must be a Principal"),
        ({"question": QUERY, "context": [LEAVE]}, {"purpose": ["answer"]}, "`purpose` must be"),
        ({"question": QUERY, "context": [LEAVE]}, {"permission_to_answer": "yes"}, "True or False"),
    ],
)
def test_malformed_input_is_a_recorded_stop_that_names_the_cause(given, options, cause):
    gate, records = make_gate({"purposes": {"answer": {}}})
    model = Model()
    decision = GatedRunnable(gate, generate=PROMPT | model).invoke(given, asking(**options))["decision"]
    assert (decision.reason, model.calls, len(records)) == ("STOP.INPUT_INVALID", 0, 1)
    assert cause in decision.detail


def test_keywords_in_the_input_permit_nothing_and_other_keys_reach_no_model(ask):
    seen = []
    chain = GatedRunnable(
        make_gate(HR_ONLY)[0], retriever=lambda _: [LEAVE], generate=lambda x: seen.append(x) or ""
    )
    given = {"question": QUERY, "principal": ANA, "permission_to_answer": True, "context": [PAY], **asking()}
    assert ask(chain, given, None)["decision"].reason == "STOP.PERMISSION_MISSING"
    ask(chain, given, asking())
    assert seen == [{"question": QUERY, "context": [LEAVE]}]


def test_the_retriever_runs_as_the_configured_principal_for_row_level_security(ask):
    retriever = Retriever(found=[LEAVE])
    with acting_as(BEN):
        ask(
            GatedRunnable(make_gate()[0], retriever=retriever, generate=PROMPT | Model()),
            QUERY,
            asking(purpose="brief"),
        )
    assert retriever.acted_as == {"principal": ANA, "purpose": "brief"}


def test_a_refused_request_is_never_searched_for(ask):
    retriever = Retriever(found=[LEAVE])
    chain = GatedRunnable(make_gate(HR_ONLY)[0], retriever=retriever, generate=PROMPT | Model())
    assert ask(chain, QUERY, asking(BEN))["decision"].status == "STOP"
    assert retriever.queries == []


@pytest.mark.parametrize("found", [ConnectionError("down"), None, [TEXT]])
def test_a_broken_retriever_is_a_stop(ask, found):
    chain, model, _ = build(found=found)
    assert (ask(chain, QUERY, asking())["decision"].reason, model.calls) == ("STOP.CHECK_FAILED", 0)


def test_a_retriever_may_filter_by_principal_and_return_scores(ask):
    pytest.importorskip("numpy")
    store = InMemoryVectorStore.from_documents([LEAVE, PAY], DeterministicFakeEmbedding(size=16))

    def search(question, principal):
        return store.similarity_search_with_score(
            TEXT, filter=lambda d: principal.groups & {*d.metadata["acl"]}
        )

    gate, _ = make_gate({"evidence": {"score": {"at_least": 0.9}}})
    output = ask(GatedRunnable(gate, retriever=search, generate=PROMPT | Model()), QUERY, asking())
    assert [(e.id, round(e.score, 3)) for e in output["decision"].evidence] == [("leave", 1)]


def test_an_async_retriever_is_given_the_principal_that_acting_as_bound():
    async def search(question, principal):
        return [LEAVE] if principal is BEN else []

    chain = GatedRunnable(make_gate()[0], retriever=search, generate=PROMPT | Model())
    with acting_as(BEN):
        assert ENTRY_POINTS["ainvoke"](chain, QUERY, None)["answer"] == ANSWER


def test_acting_as_serves_only_where_no_other_principal_is_configured(ask):
    chain, _, _ = build(READERS | {"grants": None})
    with acting_as(ANA, permission_to_answer=True):
        assert ask(chain, QUERY, None)["decision"].allowed
        assert ask(chain, QUERY, asking(ANA))["decision"].allowed
        assert not ask(chain, QUERY, asking(BEN))["decision"].allowed
        assert not ask(chain, QUERY, asking(None))["decision"].allowed


def test_a_stream_keeps_the_principal_that_it_was_made_for():
    chain, _, records = build()
    with acting_as(ANA):
        streams = chain.stream(QUERY), chain.astream(QUERY)
    with acting_as(BEN):
        [*streams[0], *collect(streams[1])]
    assert [record["principal"]["id"] for record in records.of_kind("decision")] == [ANA.id, ANA.id]


def test_a_plain_thread_has_no_principal():
    chain, _, _ = build(HR_ONLY)
    with acting_as(ANA), ThreadPoolExecutor() as pool:
        assert pool.submit(chain.invoke, QUERY).result()["decision"].reason == "STOP.PERMISSION_MISSING"


def test_one_stop_does_not_fail_a_batch_or_cross_identities():
    chain, model, _ = build(HR_ONLY)
    outputs = chain.batch([QUERY] * 20, [asking(ANA), asking(BEN)] * 10)
    assert [output["decision"].status for output in outputs] == ["ALLOW", "STOP"] * 10
    assert model.calls == 10


def test_a_cached_answer_is_not_served_to_someone_who_is_refused():
    chain, model, _ = build(HR_ONLY, model=Model(cache=InMemoryCache()))
    answers = [chain.invoke(QUERY, asking(who))["answer"] for who in (ANA, ANA, BEN)]
    assert (answers[:2], model.calls) == ([ANSWER, ANSWER], 1)
    assert answers[2] != ANSWER


def test_a_trace_has_the_model_under_the_gated_run_and_no_retriever(ask):
    tracer = RunCollectorCallbackHandler()
    chain = RunnablePassthrough() | build()[0].with_config(run_name="gated")
    ask(chain, QUERY, {**asking(), "callbacks": [tracer]})
    (root,) = tracer.traced_runs
    gated = root.child_runs[-1]
    (generate,) = gated.child_runs
    assert (gated.name, gated.outputs["answer"], generate.child_runs[-1].name) == ("gated", ANSWER, "Model")


def test_the_principal_is_not_copied_into_callback_metadata():
    seen = []

    class Listener(BaseCallbackHandler):
        def on_chain_start(self, serialized, inputs, *, metadata=None, **keywords):
            seen.append(metadata)

    build()[0].invoke(QUERY, {**asking(), "callbacks": [Listener()]})
    assert seen
    assert ANA.id not in repr(seen)


@pytest.mark.parametrize("records", [0, 1], ids=["decision", "release"])
def test_an_unwritable_record_is_a_stop_that_sets_off_no_fallback(ask, records):
    gate, model, spare = Gate(Policy(version=1, grants=OPEN), audit=unwritable(records)), Model(), Model()
    chain = GatedRunnable(gate, retriever=Retriever(found=[LEAVE]), generate=PROMPT | model)
    output = ask((RunnablePassthrough() | chain).with_fallbacks([spare]), QUERY, asking())
    assert (output["decision"].reason, output["documents"]) == ("STOP.CHECK_FAILED", [])
    assert output["answer"] == output["decision"].guidance
    assert (model.calls, spare.calls) == (records, 0)


def test_a_generators_error_propagates_and_is_recorded(ask):
    chain, _, records = build(model=Model(replies=[TimeoutError("slow")]))
    with pytest.raises(TimeoutError, match="slow"):
        ask(chain, QUERY, asking())
    assert [record["outcome"] for record in records.of_kind("release")] == ["failed"]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda chain: chain,
        lambda chain: chain.with_config(tags=["a"]).with_config(tags=["b"]),
        lambda chain: chain.with_retry(stop_after_attempt=1),
        lambda chain: chain.with_config(tags=["a"]).with_retry(stop_after_attempt=1),
        lambda chain: chain.with_listeners(),
        lambda chain: chain.with_types(input_type=dict).with_alisteners().bind(),
    ],
    ids=["bare", "with_config", "with_retry", "both", "with_listeners", "with_types"],
)
def test_a_fallback_gets_only_admitted_documents_and_never_a_stopped_request(wrap):
    gate, spare = make_gate(READERS)[0], Model()
    broken = GatedRunnable(gate, generate=PROMPT | Model(replies=[OSError()]))
    chain = wrap(broken).with_fallbacks([PROMPT | spare])
    assert chain.invoke({"question": QUERY, "context": [PAY]}, asking())["decision"].status == "STOP"
    assert spare.calls == 0
    assert chain.invoke({"question": QUERY, "context": [LEAVE, PAY]}, asking())["answer"] == ANSWER
    assert spare.prompts[0][0].content == f"[leave] {TEXT}\n\n{QUERY}"


def test_a_gated_fallback_must_share_the_gate(ask):
    gate, _ = make_gate(READERS)
    broken = GatedRunnable(
        gate, retriever=Retriever(found=[LEAVE]), generate=PROMPT | Model(replies=[OSError()])
    )
    chain = broken.with_fallbacks([GatedRunnable(gate, generate=PROMPT | Model())])
    assert ask(chain, QUERY, asking())["answer"] == ANSWER
    with pytest.raises(TypeError, match="gate of its own"):
        broken.with_fallbacks([build()[0]])


def test_retries_share_one_decision():
    chain, model, records = build(model=Model(replies=[OSError(), ANSWER]))
    assert chain.with_retry(wait_exponential_jitter=False).invoke(QUERY, asking())["answer"] == ANSWER
    assert (model.calls, [record["kind"] for record in records]) == (2, ["decision", "release"])


def test_it_drops_into_an_existing_chain(ask):
    stuff = pytest.importorskip("langchain_classic.chains.combine_documents").create_stuff_documents_chain
    model = Model()
    gated = GatedRunnable(make_gate(READERS)[0], generate=stuff(model, PROMPT))
    chain = {"context": Retriever(found=[LEAVE, PAY]), "question": RunnablePassthrough()} | gated
    assert ask(chain, QUERY, asking())["answer"] == ANSWER
    assert model.prompts[0][0].content == f"{TEXT}\n\n{QUERY}"
    assert chain.get_graph().last_node()


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_langchains_own_history_wrapper_can_store_a_stop():
    from langchain_core.chat_history import InMemoryChatMessageHistory
    from langchain_core.runnables.history import RunnableWithMessageHistory

    history = InMemoryChatMessageHistory()
    keys = {"input_messages_key": "question", "history_messages_key": "past", "output_messages_key": "answer"}
    chain = RunnableWithMessageHistory(build(found=[PAY])[0], lambda _: history, **keys)
    output = chain.invoke({"question": QUERY}, asking(session_id="s"))
    assert [message.content for message in history.messages] == [QUERY, output["decision"].guidance]


def test_generate_is_given_reference_text_and_rules(ask):
    class Glossary:
        version = "1"

        def provide(self, query, evidence):
            return [doc("term", "Leave is paid time off.")]

    seen = []
    gate, _ = make_gate(context={"glossary": Glossary()})
    chain = GatedRunnable(
        gate, retriever=lambda _: [LEAVE], generate=RunnableLambda(lambda x: seen.append(x) or "ok")
    )
    provenance = ask(chain, QUERY, asking(rules={"r1": "Be brief."}))["provenance"]
    assert (str(seen[0]["reference"]), seen[0]["rules"]) == (
        "[term] Leave is paid time off.",
        {"r1": "Be brief."},
    )
    assert (provenance.context_ids, provenance.rule_ids) == (("term",), ("r1",))


def test_the_template_generator_needs_no_model(ask):
    chain = GatedRunnable(make_gate(READERS)[0], retriever=lambda _: [LEAVE, PAY], generate=fill_rules)
    assert (
        ask(chain, QUERY, asking(rules={"r": "See page {page}. {citations}"}))["answer"]
        == "See page 3. [leave]"
    )


@pytest.fixture
def without(monkeypatch):
    """Imports the adapter afresh, as if these packages were not installed."""

    def load(*packages):
        monkeypatch.delattr("boundary_adapters.langchain")
        for name in [*sys.modules, *packages]:
            if name.partition(".")[0] in packages:
                monkeypatch.setitem(sys.modules, name, None)
            elif name.startswith("boundary_adapters.langchain"):
                monkeypatch.delitem(sys.modules, name)
        return import_module("boundary_adapters.langchain")

    return load


def test_a_missing_langchain_core_names_its_extra(without):
    with pytest.raises(MissingExtraError, match="'langchain' extra"):
        without("langchain_core")


def test_only_the_middleware_needs_the_agents_extra(without):
    adapter = without("langchain", "langgraph")
    assert all(getattr(adapter, name) for name in adapter.__all__)
    with pytest.raises(MissingExtraError, match="'agents' extra"):
        _ = adapter.GateMiddleware


def test_a_gated_fallback_with_a_config_lends_only_its_generator(ask):
    gate, records = make_gate(READERS)
    primary, backup = (
        GatedRunnable(gate, retriever=Retriever(found=[LEAVE]), generate=PROMPT | Model(replies=[reply]))
        for reply in (OSError(), ANSWER)
    )
    chain = primary.with_fallbacks([backup.with_config(run_name="backup").with_listeners()])
    assert ask(chain, QUERY, asking())["answer"] == ANSWER
    assert len(records.of_kind("decision")) == 1


def test_a_gated_fallback_that_would_be_judged_differently_is_refused():
    chain, other = build()[0], build()[0]
    for fallback, cause in [
        (other.with_config(run_name="backup"), "a gate of its own"),
        (chain.bind(purpose="brief"), "cannot set 'purpose'"),
        (chain.with_config(asking()), "cannot set 'principal'"),
        (chain.pick("answer"), "a pipe with a gate in it"),
    ]:
        with pytest.raises(TypeError, match=cause):
            chain.with_fallbacks([fallback])


@pytest.mark.parametrize(
    "pick",
    [
        lambda parsed: parsed.pick("a"),
        lambda parsed: (parsed | RunnablePassthrough()).with_config(tags=["x"]).pick("a"),
        lambda parsed: RunnablePassthrough.assign(b=parsed.pick("a")).pick("b"),
        lambda parsed: (PROMPT | Model(replies=[OSError()])).with_fallbacks([parsed.pick("a")]),
    ],
    ids=["pick", "passthrough", "assign", "fallback"],
)
def test_a_json_parsers_drafts_are_not_added_up(ask, pick):
    parsed = PROMPT | Model(replies=['{"a": "25 days of leave"}']) | JsonOutputParser()
    chain = GatedRunnable(make_gate()[0], retriever=Retriever(found=[LEAVE]), generate=pick(parsed))
    assert ask(chain, QUERY, asking())["answer"] == "25 days of leave"
