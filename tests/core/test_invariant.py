"""Whatever a generator does, what is released lies inside the envelope."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from boundary_core.release.tokens import count_tokens
from tests.support import QUERY, doc, make_gate

TOKENIZERS = [
    count_tokens,
    len,
    lambda text: len(text.split()),
    lambda text: len(text.encode("utf-8", "replace")),
]
PIECES = [
    "",
    " ",
    "word ",
    "days",
    "[leave]",
    "[hidden]",
    "[...]",
    "年假",
    "🙂",
    "x" * 13,
    "\n",
    "{",
    '["',
    "25",
    ".",
]


def unruly(chance):
    pieces = chance.choices(PIECES, k=chance.choice([0, 1, 5, 20, 300]))

    def streams(query, evidence):
        yield from pieces

    def breaks(query, evidence):
        yield from pieces
        raise ConnectionError

    def never_ends(query, evidence):
        while True:
            yield from [*pieces, "more " * 20_000]

    replies = ["".join(pieces), {"confidence": 1.0, "text": pieces}, None, iter([*pieces, 7])]
    return chance.choice([streams, streams, breaks, never_ends, *(lambda q, e, r=r: r for r in replies)])


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(st.randoms(use_true_random=True))
def test_whatever_is_released_meets_all_five_conditions(chance):
    budget, count = chance.choice([1, 4, 9, 32, 128]), chance.choice(TOKENIZERS)
    envelope = {
        "max_tokens": budget,
        "min_confidence": 0.7,
        "requires_supervision": chance.random() < 0.5,
        "over_budget": chance.choice(["cut", "cut", "withhold"]),
        **chance.choice([{}, {}, {"citations": "checked"}]),
    }
    options = {
        "purpose": chance.choice(["explain"] * 9 + ["chat"]),
        "confidence": chance.choice([0.7, 1.0] * 5 + [0.69, None]),
        "supervision": chance.choice(["OPEN"] * 9 + ["CLOSED", "UNCERTAIN", None]),
        "rules": {"r1": "Be brief."},
    }
    gate, records = make_gate({"purposes": {"explain": envelope}}, tokenizer=count)
    seen, result = "", None
    with suppress(ConnectionError):
        if chance.random() < 0.5:
            result = gate.run(QUERY, [doc()], unruly(chance), **options)
            seen = result.answer if isinstance(result.answer, str) else ""
        else:
            stream = gate.stream(QUERY, [doc()], unruly(chance), **options)
            for piece in stream:
                seen += piece
            result = stream.result

    if not seen and (result is None or result.answer is None):
        assert not records[-1].get("answer")
        return
    record = records[-1]
    assert count(record["answer"]) == record["token_count"] <= budget
    assert seen in ("", record["answer"])
    assert options["purpose"] == "explain"
    assert options["confidence"] >= 0.7
    assert options["supervision"] == "OPEN" or not envelope["requires_supervision"]
    provenance = record["evidence_ids"], record["rule_ids"], record["confidence"]
    assert provenance == (["leave"], ["r1"], options["confidence"])
    assert "[hidden]" not in seen or "citations" not in envelope
