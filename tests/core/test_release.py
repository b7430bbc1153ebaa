"""After generation: budgets, citations, the host's checks, streams and provenance."""

import asyncio
from contextvars import ContextVar
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from boundary_core import BoundaryError, Finding, fill_rules
from boundary_core.release.tokens import count_tokens
from tests.support import QUERY, TEXT, doc, make_gate

WITHHELD = "STOP.OUTPUT_WITHHELD"
LONG = "one two three four five six seven eight"


class Leave(BaseModel):
    days: list[int]
    note: str = ""


def gate_for(keywords=(), **purpose):
    return make_gate({"purposes": {"answer": purpose}}, **{"tokenizer": str.split, **dict(keywords)})


def run(output, keywords=(), **purpose):
    gate, records = gate_for(keywords, **purpose)
    return gate.run(QUERY, [doc()], lambda query, evidence: output), records[-1]


class Model:
    """Streams words, and notes how far it got."""

    def __init__(self, text=LONG, error=None):
        self.pieces, self.error, self.given, self.closed = (
            text.replace(" ", "\0 ").split("\0"),
            error,
            0,
            False,
        )

    def sync(self, query, evidence):
        try:
            for piece in self.pieces:
                self.given += 1
                yield piece
            if self.error:
                raise self.error
        finally:
            self.closed = True

    async def asynchronous(self, query, evidence):
        stream = self.sync(query, evidence)
        try:
            for piece in stream:
                yield piece
        finally:
            stream.close()


@pytest.fixture(params=["sync/sync", "sync/asynchronous", "async/sync", "async/asynchronous"])
def read(request):
    """Streams a model through a gate. Gives each piece, with how many the model had made by then."""
    caller, kind = request.param.split("/")

    def read(gate, model, most=None):
        stream, seen = gate.stream(QUERY, [doc()], getattr(model, kind)), []

        async def consume():
            async for piece in stream:
                seen.append((piece, model.given))
                if len(seen) == most:
                    await stream.aclose()

        if caller == "async":
            asyncio.run(consume())
        for piece in stream:
            seen.append((piece, model.given))
            if len(seen) == most:
                break
        return stream, seen

    return read


def test_a_released_answer_carries_its_provenance_and_the_ledger_has_the_same():
    gate, records = gate_for(max_tokens=20)
    options = {"confidence": 0.8, "supervision": "OPEN", "rules": {"r1": "Be brief."}}
    result = gate.run(QUERY, [doc()], lambda query, evidence: evidence.rules["r1"], **options)
    expected = {
        "evidence_ids": ["leave"],
        "rule_ids": ["r1"],
        "confidence": 0.8,
        "supervision": "OPEN",
        "token_count": 2,
    }
    assert {key: records[1][key] for key in expected} == expected
    assert result.provenance.to_dict() == expected | {
        "evidence_ids": ("leave",),
        "rule_ids": ("r1",),
        "context_ids": (),
        "cut": False,
    }
    assert [records[1][key] for key in ("kind", "id", "outcome", "answer")] == [
        *("release", records[0]["id"], "released", "Be brief.")
    ]


@pytest.mark.parametrize(
    ("budget", "answer"), [(8, LONG), (7, "one two three four five six [...]"), (1, "[...]")]
)
def test_an_output_over_budget_is_cut_with_the_mark_inside_the_budget(budget, answer):
    result, record = run(LONG, max_tokens=budget)
    assert (result.answer, result.provenance.token_count, result.provenance.cut) == (
        answer,
        budget,
        budget < 8,
    )
    assert record["outcome"] == ("cut" if budget < 8 else "released")


def test_a_cut_falls_between_words_and_a_budget_too_small_for_the_mark_withholds():
    assert run("It is 2500 euros a year", {"tokenizer": len}, max_tokens=14)[0].answer == "It is [...]"
    assert run("年假" * 50, {"tokenizer": len}, max_tokens=9)[0].answer == "年假年 [...]"
    assert run(LONG, {"tokenizer": len}, max_tokens=4)[0].decision.code == WITHHELD


def test_the_policy_can_withhold_in_place_of_cutting():
    result, record = run(LONG, max_tokens=7, over_budget="withhold")
    assert (result.answer, result.provenance, result.decision.evidence) == (None, None, ())
    assert (result.decision.code, result.decision.id) == (WITHHELD, record["id"])
    assert "budget of 7" in result.decision.detail
    assert (record["reason"], record["answer"]) == (WITHHELD, None)


@pytest.mark.parametrize(
    "answer",
    [Leave(days=[1], note=LONG), {"a": LONG}, [LONG], f'{{"a": "{LONG}"}}', f'```json\n["{LONG}"]\n```'],
)
def test_a_structured_answer_is_released_whole_or_not_at_all(answer):
    assert run(answer, max_tokens=20)[0].answer == answer
    assert run(answer, max_tokens=5)[0].decision.code == WITHHELD


def test_an_output_that_cannot_be_measured_is_withheld():
    for output in (None, object(), iter(["a", 7])):
        assert run(output)[0].decision.code == WITHHELD


@pytest.mark.parametrize(
    "tokenizer", [lambda text: 1 / 0, lambda text: -1, lambda text: {"input_ids": []}, bool]
)
def test_a_broken_tokenizer_releases_nothing(tokenizer):
    result, _ = run(LONG, {"tokenizer": tokenizer}, max_tokens=5)
    assert (result.decision.code, result.answer) == ("STOP.CHECK_FAILED", None)


@pytest.mark.parametrize(
    ("text", "least"),
    [
        ("年假" * 50, 100),
        ("วันลา" * 20, 100),
        ("x" * 400, 200),
        ("1" * 99, 99),
        ("\n" * 50, 50),
        ("🙂" * 9, 18),
    ],
)
def test_the_default_count_does_not_undercount_text_without_spaces(text, least):
    assert count_tokens(text) >= least


def test_the_default_count_is_near_that_of_real_tokenizers_on_english():
    assert len(TEXT.split()) < count_tokens(TEXT) <= 1.6 * len(TEXT.split())


@pytest.mark.parametrize(
    ("required", "output", "released"),
    [
        ("checked", "25 days.", True),
        ("checked", "25 days [leave; term] [sic].", True),
        ("checked", "25 days [leave, hidden].", False),
        ("checked", "25 days 【hidden】.", False),
        ("checked", "[7]", False),
        ("checked", "[hidden, [leave]]", False),
        ("checked", "[[leave], [term]]", True),
        ("evidence", "25 days [term].", False),
        ("evidence", "25 days [leave].", True),
        ("evidence", Leave(days=[25], note="[leave]"), True),
        ("evidence", Leave(days=[25], note="[hidden]"), False),
        ("context", "25 days [leave].", False),
        ("both", "25 days [term].", False),
        ("both", "25 days [leave][term].", True),
    ],
)
def test_citations(required, output, released):
    glossary = SimpleNamespace(version="1", provide=lambda query, evidence: [doc("term")])
    result, _ = run(output, {"context": {"glossary": glossary}}, citations=required)
    assert (result.decision.code, result.answer) == (("ALLOW", output) if released else (WITHHELD, None))
    assert "hidden" not in str(result.decision)


def test_an_id_may_hold_commas_and_brackets():
    gate, _ = gate_for(citations="evidence")
    for name in ("leave, 2027", "leave [final].pdf"):
        assert gate.run(
            QUERY, [doc(name)], lambda query, evidence: f"See [{evidence[0].id}]."
        ).decision.allowed


def test_citations_are_checked_on_what_is_left_after_a_cut():
    assert run(f"{LONG} [leave]", max_tokens=5, citations="evidence")[0].decision.code == WITHHELD
    assert run(f"[leave] {LONG}", max_tokens=3, citations="evidence")[0].answer == "[leave] one [...]"


def test_a_hosts_release_check_can_only_withhold():
    def no_digits(request, evidence, answer):
        return Finding("REVIEW.AMBIGUOUS", hint="It has digits.") if "2" in answer else None

    assert run(LONG, {"release_checks": [no_digits]})[0].answer == LONG
    decision = run(TEXT, {"release_checks": [no_digits]})[0].decision
    assert (decision.code, decision.detail) == (WITHHELD, "It has digits.")
    assert run(TEXT, {"release_checks": [lambda *given: True]})[0].decision.code == "STOP.CHECK_FAILED"


def test_a_gate_says_whether_a_purpose_has_release_rules():
    assert not gate_for(min_confidence=0.5)[0].has_release_rules()
    gates = gate_for(max_tokens=1), gate_for(citations="checked"), gate_for({"release_checks": [print]})
    assert all(gate.has_release_rules("answer") for gate, _ in gates)


@pytest.mark.parametrize("purpose", [{}, {"max_tokens": 50}])
def test_tokens_flow_as_they_come(read, purpose):
    model = Model()
    stream, seen = read(gate_for(**purpose)[0], model)
    assert seen == [(piece, number) for number, piece in enumerate(model.pieces, 1)]
    assert (stream.result.answer, stream.result.provenance.token_count) == (LONG, 8)


def test_a_budget_ends_the_stream_and_closes_the_models(read):
    model = Model()
    stream, seen = read(gate_for(max_tokens=4)[0], model)
    assert "".join(piece for piece, _ in seen) == stream.result.answer == "one two three [...]"
    assert (model.given, model.closed) == (5, True)


@pytest.mark.parametrize(
    ("purpose", "text", "released"),
    [
        ({"citations": "evidence"}, "25 days [leave]", True),
        ({"citations": "evidence"}, "25 days [hidden]", False),
        ({"max_tokens": 3, "over_budget": "withhold"}, LONG, False),
        ({"max_tokens": 3}, f'{{"a": "{LONG}"}}', False),
    ],
)
def test_a_check_that_needs_the_whole_text_holds_it_back(read, purpose, text, released):
    stream, seen = read(gate_for(**purpose)[0], Model(text))
    assert (seen, stream.decision.code) == (([(text, 3)], "ALLOW") if released else ([], WITHHELD))


def test_an_abandoned_stream_is_closed_and_recorded(read):
    (gate, records), model = gate_for(), Model()
    stream, _ = read(gate, model, most=2)
    assert [(r["outcome"], r["answer"], r["token_count"]) for r in records[1:]] == [
        ("abandoned", "one two", 2)
    ]
    assert (model.given, model.closed, stream.result.answer) == (2, True, None)


def test_a_generator_that_raises_is_recorded_and_its_error_propagates(read):
    gate, records = gate_for()
    with pytest.raises(ConnectionError):
        read(gate, Model("one two", ConnectionError()))
    with pytest.raises(ZeroDivisionError):
        gate.run(QUERY, [doc()], lambda query, evidence: 1 / 0)
    assert [(r["outcome"], r["answer"], r["error"]) for r in records.of_kind("release")] == [
        ("failed", "one two", "ConnectionError"),
        ("failed", None, "ZeroDivisionError"),
    ]


def test_a_decision_covers_one_answer():
    turn = gate_for()[0].begin(QUERY, [doc()])
    assert turn.run(lambda query, evidence: TEXT).answer == TEXT
    with pytest.raises(BoundaryError, match="one answer"):
        turn.stream(lambda query, evidence: TEXT)


def fill(rules, docs):
    return make_gate({"documents": {"private": ["owner"]}})[0].run(QUERY, docs, fill_rules, rules=rules)


def test_a_template_gives_the_same_bytes_in_any_order_and_never_interprets_evidence():
    rules = {"r2": "{text} {citations}", "r1": 'Leave is {days} days in {site.name}. {"a": 1}'}
    docs = [doc("b", "{days} {0} %s \\1", days=25), doc("a", "First.", days=25.0, site={"name": "{text}"})]
    expected = 'Leave is 25 days in {text}. {"a": 1}\nFirst.\n{days} {0} %s \\1 [a] [b]'
    assert fill(rules, docs).answer == fill(dict(reversed(rules.items())), docs[::-1]).answer == expected


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("{absent}", "no admitted"),
        ("{days}", "disagree"),
        ("{owner}", "private"),
        ("{text.__class__}", "no admitted"),
    ],
)
def test_a_rule_that_cannot_be_filled_defers(rule, cause):
    result = fill({"r1": rule}, [doc(days=25, owner="o"), doc(days=30)])
    assert (result.decision.code, result.answer) == ("REVIEW.DISCRETION_REQUIRED", None)
    assert cause in result.decision.detail


def test_a_streamed_cut_does_not_change_a_number():
    gate, _ = make_gate({"purposes": {"answer": {"max_tokens": 12}}})
    pieces = ["The", " limit", " for", " one", " trip", " is", " 25", "00", "00", " euros"]
    assert (
        "".join(gate.stream(QUERY, [doc()], lambda q, e: iter(pieces))) == "The limit for one trip is [...]"
    )


def test_a_long_stream_is_not_counted_again_for_each_piece():
    counted = []
    gate, _ = gate_for({"tokenizer": lambda text: counted.append(len(text)) or text.split()}, max_tokens=9000)
    assert len([*gate.stream(QUERY, [doc()], lambda query, evidence: iter(["word "] * 2000))]) == 2000
    assert sum(counted) < 10 * len("word " * 2000)


def test_a_plain_generator_keeps_one_context_under_an_async_call():
    variable = ContextVar("variable")

    def generate(query, evidence):
        token = variable.set("25 ")
        yield variable.get()
        yield variable.get()
        variable.reset(token)

    assert asyncio.run(gate_for()[0].arun(QUERY, [doc()], generate)).answer == "25 25 "
