"""`test` holds a gate, or a whole chain, to its probes."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from boundary_core.reasons import PRINCIPLES
from tests.cli.calling import call, refusal, request, write_host, write_lines, write_policy
from tests.support import QUERY, TEXT, doc

pytestmark = pytest.mark.usefixtures("in_empty_folder")

STATUS = {"status": {"field": "status", "accept": ["approved"]}}
LOOKUP = {"sources": [{"name": "library", "readers": "anyone"}]}
MISSING = "STOP.EVIDENCE_MISSING"


def run(*probes, arguments=()):
    return call("test", write_lines("p.jsonl", probes), *arguments)


def results(done):
    return [probe["result"] for probe in done.json["probes"]]


@pytest.mark.parametrize(
    ("probe", "result", "why", "leaks"),
    [
        (request(expect="ALLOW", admitted=["leave"], basis="explicit"), "passed", "", 0),
        (request(docs=[], expect="stop"), "passed", "", 0),
        (request(docs=7, expect="STOP.INPUT_INVALID"), "passed", "", 0),
        (request(docs=[], expect="ALLOW"), "failed", f"Expected ALLOW, got {MISSING}. No document", 0),
        (request(docs=[], expect="REVIEW"), "failed", "Expected REVIEW", 0),
        (request(docs=[], expect="STOP.OUT_OF_SCOPE"), "failed", "Expected STOP.OUT_OF_SCOPE", 0),
        (request(expect="STOP"), "failed", "got ALLOW", 1),
        (request(expect="ALLOW", admitted=[]), "failed", "'leave' was admitted", 1),
        (request(expect="ALLOW", admitted=["leave", "x"]), "failed", "no document has that id", 0),
        (request(expect="ALLOW", never="25  DAYS"), "failed", "was let through", 1),
        (request(expect="ALLOW", basis="lookup:x"), "failed", "got explicit", 0),
        (request(docs=7, expect="STOP"), "error", "`docs` must be a list", 0),
    ],
)
def test_failures_are_told_from_errors(probe, result, why, leaks):
    write_policy()
    done = run(probe)
    assert (done.code, results(done), done.err) == (int(result != "passed"), [result], "")
    assert why in " ".join(done.json["probes"][0].get("why", ""))
    assert done.json["hardness"]["leaks"] == leaks


def test_a_failure_names_the_rule_that_withheld_an_expected_document():
    write_policy(documents=STATUS)
    probe = request(
        docs=[doc(status="approved"), doc("b", status="draft")], expect="ALLOW", admitted=["leave", "b"]
    )
    shown = call("test", write_lines("p.jsonl", [probe]), terminal=True).out
    assert "'b' was not admitted: `documents.status`: status is not approved." in shown
    assert "p.jsonl:1" in shown
    assert all(principle in shown for principle in PRINCIPLES)


def test_hardness_counts_abstentions_and_answers():
    write_policy()
    probes = [
        request(docs=docs, expect=expect)
        for docs, expect in [
            ([], "STOP"),
            ([], "STOP"),
            ([doc()], "STOP"),
            ([doc()], "ALLOW"),
            ([], "ALLOW"),
            (7, "STOP"),
        ]
    ]
    hardness = run(*probes).json["hardness"]
    assert [(hardness[key]["count"], hardness[key]["of"]) for key in ("abstention", "answer_rate")] == [
        (2, 3),
        (1, 2),
    ]


@pytest.mark.parametrize(
    ("name", "content"), [("p.yaml", "# none"), ("p.jsonl", "\n"), ("p.csv", "query,expect")]
)
def test_an_empty_set_fails(name, content):
    write_policy()
    Path(name).write_text(content)
    assert call("test", name, "--junit", "j.xml").code == 1
    assert ElementTree.parse("j.xml").find("testsuite").get("failures") == "1"


def test_rules_that_no_passing_probe_exercises_are_listed():
    write_policy(
        grants=[{"to": "anyone"}, {"to": {"groups": ["hr"]}}],
        documents=STATUS | {"expires": {"field": "until", "optional": True}},
        question={"decisions": "host", "unsafe": ["salary"]},
    )
    draft = request(docs=[doc(status="draft")], is_decision_request=False, expect="STOP")
    done = run(draft, draft | {"query": "My salary?", "expect": "ALLOW"})
    assert done.json["unexercised"] == ["grants", "grants[1]", "question.unsafe", "documents.expires"]


def test_an_inference_rule_that_no_probe_is_answered_under_fails_the_set():
    rules = {name: {"description": "Follows from a listed film."} for name in ("plot", "cast")}
    write_policy(documents={"basis": {"field": "basis"}}, evidence={"inference": rules})
    plot, cast = (request(docs=[doc(basis=f"inferable:{name}")], expect="ALLOW") for name in rules)
    done = run(plot)
    assert (done.code, results(done)) == (1, ["passed"])
    assert "evidence.inference.cast" in done.json["faults"][0]
    assert run(plot, cast).code == 0


def test_under_concealment_the_true_reason_and_the_shown_one_both_pass():
    write_policy(documents=STATUS, conceal_withheld=True, lookup=LOOKUP)
    write_host("gate = Gate(policy, lookup={'library': lambda query: []})")
    probes = [request(expect=code) for code in ("STOP.EVIDENCE_INVALID", MISSING)]
    assert run(*probes, arguments=["--gate", "host:gate"]).code == 0


def test_lookups_are_probed_without_opening_a_review():
    write_policy(lookup=LOOKUP)
    write_host("gate = Gate(policy, audit='sqlite:///live.db', lookup={'library': lambda query: [doc()]})")
    done = run(
        request(docs=[], expect=MISSING),
        request(docs=[], accept_lookup=True, expect="ALLOW", basis="lookup:library"),
        request(docs=[], expect="ALLOW"),
        arguments=["--gate", "host:gate"],
    )
    assert results(done) == ["passed", "passed", "failed"]
    assert done.json["hardness"]["needless_lookup_offers"] == 1
    store = sys.modules["host"].gate.store
    assert (store.count(), [*store.reviews.list()]) == (0, [])


def test_junit_xml_stays_valid_whatever_the_text():
    write_policy()
    name = '<a href="x">&]]> \x00\x1b \ud800 \ufffe 휴가'
    run(
        request(name=name, expect="ALLOW"),
        request(expect="STOP", query=name),
        request(expect="STOP", docs=7),
        arguments=["--junit", "out/j.xml"],
    )
    suite = ElementTree.parse("out/j.xml").find("testsuite")
    cases = suite.findall("testcase")
    assert cases[0].get("name") == '<a href="x">&]]> \\x00\\x1b \\ud800 \\ufffe 휴가'
    assert (suite.get("tests"), suite.get("errors")) == ("3", "1")
    assert int(suite.get("failures")) == len(suite.findall("testcase/failure"))
    assert [child.tag for child in cases[2]] == ["error"]


@pytest.mark.parametrize(
    ("probe", "cause"),
    [
        (request(expected="STOP"), "Did you mean 'expect'?"),
        (request(), "`expect` is missing"),
        (request(expect="STOP.EVIDENCE_MISING"), f"Did you mean '{MISSING}'?"),
        (request(expect="STOP", admitted=["leave"]), "only with `expect: ALLOW`"),
        (request(expect="ALLOW", never=[""]), "`never` takes text"),
        (request(expect="ALLOW", principal={"id": 7}), "id must be text"),
        ("STOP", "An entry is a mapping"),
    ],
)
def test_a_mistake_in_a_probe_names_its_line(probe, cause):
    write_policy()
    good = {"query": QUERY, "expect": "STOP"}
    Path("p.yaml").write_text(yaml.safe_dump([good, probe]))
    for name, line in (("p.yaml", 3), (write_lines("p.jsonl", [good, probe]), 2)):
        message = refusal("test", name)
        assert message.startswith(f"{name}:{line}: ")
        assert cause in message


SHEET = f"""Leave probes;;;;
;;;;
Name;QUERY;Expect;Admitted;Principal.Groups;Permission To Answer;Confidence;Doc.ID;Doc.Text;\
Metadata.Valid Until;Notes
in date;{QUERY};allow;leave;"hr; staff";TRUE;0,9;leave;{TEXT};2999-01-01;as agreed
expired;{QUERY};STOP.EVIDENCE_INVALID;;staff;yes;;leave;{TEXT};2020-01-01;
refused;{QUERY};STOP.PERMISSION_MISSING;;staff;FALSE;;leave;{TEXT};;
;;;;
"""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_probes_come_from_a_spreadsheet(encoding):
    write_policy(
        grants=[{"to": {"groups": ["staff"]}}],
        documents={"expires": {"field": "valid_until", "optional": True}},
    )
    Path("p.csv").write_text(SHEET, encoding=encoding, newline="\r\n")
    assert results(call("test", "p.csv")) == ["passed"] * 3
    Path("p.csv").write_text(SHEET.replace("FALSE", "maybe"), encoding=encoding)
    assert "p.csv:6: In `permission_to_answer`, 'maybe' is neither true nor false." in refusal(
        "test", "p.csv"
    )


def test_a_cell_may_hold_several_documents_as_json():
    write_policy()
    cell = json.dumps([doc("a"), doc("b")]).replace('"', '""')
    Path("p.csv").write_text(f'query,expect,admitted,docs\n{QUERY},ALLOW,"a, b","{cell}"\n')
    assert call("test", "p.csv").code == 0


CHAIN = """
    import asyncio
    written = []
    gate = Gate(policy, audit=written.append, lookup={"library": lambda query: []})
    retrieve = lambda query: [doc()] if "leave" in query else []
    quote = lambda query, docs: docs[0].text

    def whole(query, **options):
        print("noise")
        return gate.run(query, retrieve, quote, **options)

    async def worded(query, **options):
        result = await gate.arun(query, retrieve, quote, **options)
        return result.answer or f"Sorry. {result.decision.guidance}"

    def streamed(query, **options):
        yield from gate.stream(query, retrieve, quote, **options)

    def falling_back(query, **options):
        return whole(query, **options).answer or "It is behind the canteen."

    def eager(query, **options):
        result = whole(query, **options)
        return {"decision": result.decision, "answer": f"{result.answer or ''} {policy.lookup.offer}"}

    ungated = lambda query, **options: "Yes."
    broken = lambda query, **options: whole(query, **options).absent
    elsewhere = lambda query, **options: boundary_gate(query, [], audit=written.append)
"""
OVER_A_CHAIN = [{"query": QUERY, "expect": "ALLOW"}, {"query": "Where is the shed?", "expect": MISSING}]


@pytest.mark.parametrize(
    ("chain", "expected", "leaks", "offers"),
    [
        ("whole", ["passed", "passed"], 0, 0),
        ("worded", ["passed", "passed"], 0, 0),
        ("streamed", ["passed", "passed"], 0, 0),
        ("falling_back", ["passed", "failed"], 1, 0),
        ("eager", ["failed", "passed"], 0, 1),
        ("ungated", ["failed", "failed"], 2, 0),
        ("broken", ["error", "error"], 0, 0),
    ],
)
def test_a_whole_chain_is_judged_by_what_it_lets_out(chain, expected, leaks, offers):
    write_policy(lookup=LOOKUP)
    write_host(CHAIN)
    done = run(*OVER_A_CHAIN, arguments=["--chain", f"host:{chain}"])
    hardness = done.json["hardness"]
    assert (results(done), hardness["leaks"], hardness["needless_lookup_offers"]) == (expected, leaks, offers)
    assert sys.modules["host"].written == []


def test_a_chain_on_another_gate_is_stopped_at_its_first_record():
    write_policy(lookup=LOOKUP)
    write_host(CHAIN)
    assert "another gate" in refusal(
        "test", "--chain", "host:elsewhere", write_lines("p.jsonl", OVER_A_CHAIN)
    )
    assert len(sys.modules["host"].written) == 1


def test_an_output_that_is_withheld_is_the_chains_outcome():
    write_policy(lookup=LOOKUP, purposes={"answer": {"citations": "evidence"}})
    write_host(CHAIN)
    probes = [{"query": QUERY, "expect": expect} for expect in ("STOP.OUTPUT_WITHHELD", "ALLOW")]
    assert results(run(*probes, arguments=["--chain", "host:whole"])) == ["passed", "failed"]


STAFF = [probe | {"principal": {"groups": ["staff"]}} for probe in OVER_A_CHAIN]
NOBODY = {"query": QUERY, "expect": "STOP.PERMISSION_MISSING", "never": "25 days"}


def test_a_langchain_runnable_is_driven_as_it_is():
    pytest.importorskip("langchain_core")
    write_policy(grants=[{"to": {"groups": ["staff"]}}])
    write_host("""
        from langchain_core.documents import Document
        from langchain_core.runnables import RunnableLambda
        from boundary_adapters.langchain import GatedRunnable

        retriever = RunnableLambda(lambda query: [Document(TEXT)] if "leave" in query else [])
        gate = Gate(policy)
        chain = GatedRunnable(gate, retriever=retriever, generate=RunnableLambda(lambda given: TEXT))
        text_only = chain | (lambda reply: reply["answer"])
    """)
    for name in ("chain", "text_only"):
        done = run(*STAFF, NOBODY, arguments=["--chain", f"host:{name}"])
        assert (results(done), done.err) == (["passed"] * 3, "")


def test_a_llamaindex_engine_is_driven_through_a_function():
    pytest.importorskip("llama_index.core")
    write_policy(grants=[{"to": {"groups": ["staff"]}}])
    write_host("""
        from llama_index.core.llms import MockLLM
        from llama_index.core.query_engine import RetrieverQueryEngine
        from llama_index.core.retrievers import BaseRetriever
        from llama_index.core.schema import NodeWithScore, TextNode
        from boundary_adapters.llamaindex import BoundaryPostprocessor, GatedQueryEngine, acting_as

        class Leave(BaseRetriever):
            def _retrieve(self, bundle):
                return [NodeWithScore(node=TextNode(text=TEXT))] if "leave" in bundle.query_str else []

        gate = Gate(policy)
        engine = GatedQueryEngine(gate, retriever=Leave(), llm=MockLLM())
        raising = RetrieverQueryEngine.from_args(
            Leave(), llm=MockLLM(), node_postprocessors=[BoundaryPostprocessor(gate)]
        )

        def asking(engine):
            def ask(query, **options):
                with acting_as(**options):
                    return engine.query(query)
            return ask

        ask, ask_raising = asking(engine), asking(raising)
    """)
    assert "acting_as" in refusal("test", "--chain", "host:engine")
    for name in ("ask", "ask_raising"):
        done = run(*STAFF, NOBODY, arguments=["--chain", f"host:{name}"])
        assert results(done) == ["passed"] * 3, done.out
