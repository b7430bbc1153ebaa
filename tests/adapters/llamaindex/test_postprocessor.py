"""BoundaryPostprocessor in LlamaIndex's own engines, with no wrapper."""

import pytest

pytest.importorskip("llama_index.core")

import asyncio
import pickle
import subprocess
import sys
from copy import deepcopy

from llama_index.core import VectorStoreIndex
from llama_index.core.llms import ChatMessage

from boundary_adapters.llamaindex import BoundaryPostprocessor, BoundarySignal, acting_as
from boundary_core import Gate, Policy, PolicyError
from tests.adapters.llamaindex.kit import (
    ANSWER,
    BEN,
    BONUS,
    EMBEDDING,
    LEAVE,
    READERS,
    SECRET,
    Fixed,
    citing,
    holding,
    looking_up,
    node,
)
from tests.scenarios import POLICY
from tests.support import ANA, OPEN, QUERY, doc, make_gate


def signalled(function, *arguments):
    with pytest.raises(BoundarySignal) as caught:
        function(*arguments)
    return caught.value.decision


def test_scenarios(scenario, ask, streaming, llm):
    gate, records = make_gate(POLICY)
    engine = holding(gate, Fixed(*scenario.docs), llm, streaming=streaming)
    with acting_as(None, **scenario.options):
        if scenario.status == "ALLOW":
            assert (ask(engine)[1], len(llm.prompts)) == (ANSWER, 1)
        else:
            scenario.assert_holds(signalled(ask, engine), len(llm.prompts))
    assert [record["decision"] for record in records] == [scenario.status]


def test_the_mode_that_answers_from_nothing_is_stopped(ask, llm):
    engine = holding(make_gate()[0], Fixed(), llm, response_mode="generation")
    assert (signalled(ask, engine).reason, llm.prompts) == ("STOP.EVIDENCE_MISSING", [])


def test_a_citation_engine_is_gated(ask, llm):
    engine = citing(make_gate(READERS)[0], Fixed(LEAVE, BONUS), llm)
    assert (signalled(ask, engine).reason, llm.prompts) == ("STOP.PERMISSION_MISSING", [])
    with acting_as(ANA):
        response, _ = ask(engine)
    assert SECRET not in repr([response, llm.prompts])
    assert "acl-marker" not in repr([response, llm.prompts])


@pytest.mark.parametrize("method", ["chat", "achat"])
@pytest.mark.parametrize(
    ("mode", "rewrites"), [("context", 0), ("condense_plus_context", 1), ("condense_question", 1)]
)
def test_llamaindexs_chat_engines_give_no_answer_but_may_rewrite_first(mode, rewrites, method, llm):
    index = VectorStoreIndex([node(BONUS).node], embed_model=EMBEDDING)
    stages = [BoundaryPostprocessor(make_gate(READERS)[0])]
    engine = index.as_chat_engine(chat_mode=mode, llm=llm, node_postprocessors=stages)
    llm.replies, history = (
        [QUERY],
        [ChatMessage(content="Hello"), ChatMessage(role="assistant", content="Hi")],
    )
    chat = engine.chat if method == "chat" else lambda *given: asyncio.run(engine.achat(*given))
    with acting_as(ANA):
        assert signalled(chat, QUERY, history).reason == "STOP.PERMISSION_MISSING"
    assert len(llm.prompts) == rewrites


def test_a_purpose_with_release_rules_is_stopped_with_the_remedy(ask, llm):
    gate, records = make_gate(READERS | {"purposes": {"answer": {"max_tokens": 50}, "quote": {}}})
    engine = holding(gate, Fixed(LEAVE), llm)
    assert signalled(ask, engine).reason == "STOP.PERMISSION_MISSING"
    with acting_as(ANA):
        decision = signalled(ask, engine)
    assert (decision.reason, llm.prompts, len(records.of_kind("decision"))) == ("STOP.OUTPUT_WITHHELD", [], 2)
    assert "GatedQueryEngine(gate, engine=engine)" in decision.detail
    with acting_as(ANA, purpose="quote"):
        assert ask(engine)[1] == ANSWER


def test_an_accepted_lookup_is_stopped_since_it_could_not_be_marked(ask, llm):
    with acting_as(ANA, accept_lookup=True):
        decision = signalled(ask, holding(looking_up()[0], Fixed(), llm))
    assert (decision.reason, llm.prompts) == ("STOP.OUTPUT_WITHHELD", [])
    assert "must be marked" in decision.detail


@pytest.mark.parametrize("options", [{"purpose": []}, {"permision_to_answer": True}, {"rules": "be brief"}])
def test_a_bad_keyword_is_a_stop_that_names_it(options, llm):
    with acting_as(ANA, **options):
        decision = signalled(holding(make_gate()[0], Fixed(doc()), llm).query, QUERY)
    assert decision.reason == "STOP.INPUT_INVALID"
    assert next(iter(options)) in decision.detail


def test_no_question_is_a_stop():
    stage = BoundaryPostprocessor(make_gate()[0])
    assert signalled(stage.postprocess_nodes, [node(doc())]).reason == "STOP.INPUT_INVALID"


def test_a_record_that_cannot_be_written_is_signalled(ask, llm):
    gate = Gate(Policy(version=1, grants=OPEN), audit=lambda line: 1 / 0)
    assert (signalled(ask, holding(gate, Fixed(doc()), llm)).reason, llm.prompts) == ("STOP.CHECK_FAILED", [])


def test_the_signal_is_a_plain_exception_that_says_only_the_code():
    signal = BoundarySignal(make_gate()[0].check(QUERY, []))
    assert (BoundarySignal.__bases__, str(signal)) == ((Exception,), "STOP.EVIDENCE_MISSING")
    assert pickle.loads(pickle.dumps(signal)).decision == signal.decision


def test_the_postprocessor_cannot_lose_its_gate():
    gate, _ = make_gate()
    stage = BoundaryPostprocessor(gate)
    for save in (pickle.dumps, BoundaryPostprocessor.to_dict, BoundaryPostprocessor.to_json):
        with pytest.raises((TypeError, ValueError), match="cannot be saved"):
            save(stage)
    assert stage.gate is deepcopy(stage).gate is gate
    assert stage.class_name() == "BoundaryPostprocessor"
    with pytest.raises(TypeError, match="gate"):
        BoundaryPostprocessor.from_dict({})
    with pytest.raises(TypeError, match="threshold"):
        BoundaryPostprocessor(gate, threshold=0.5)
    with pytest.raises(PolicyError, match="must be a Gate"):
        BoundaryPostprocessor(gate.policy)


def test_a_missing_extra_gives_the_install_command():
    code = "import sys; sys.modules['llama_index'] = None; import boundary_adapters.llamaindex"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "MissingExtraError" in error
    assert 'pip install ".[llamaindex]"' in error


def test_an_async_call_belongs_to_its_caller_whoever_awaits_it():
    stage = BoundaryPostprocessor(make_gate(READERS)[0])
    with acting_as(ANA):
        anas = stage.apostprocess_nodes([node(LEAVE), node(BONUS)], query_str=QUERY)
    with acting_as(BEN):
        assert [source.node_id for source in asyncio.run(anas)] == ["leave"]
