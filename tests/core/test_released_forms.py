"""What is checked is what is recorded and released, however the answer comes."""

import asyncio
import json
import pickle
import threading
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field, PrivateAttr, SecretStr, field_serializer

from tests.core.test_release import WITHHELD, gate_for, run
from tests.support import QUERY, doc, make_gate

SOURCE = "Load [kg]: 800. Use the [fault\nform](https://x.example/f), see [[Yard rules]], and read loads[0]."


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ("The load [kg] is 800 [yard].", "ALLOW"),
        ("Use the [Fault form](https://x.example/f) and [[Yard rules]] [yard].", "ALLOW"),
        (r"Read `loads[0]`, in \[kg\] [yard].", "ALLOW"),
        ("The [DRAFT] says 800 [yard].", "ALLOW"),
        ("The load [kg] is 800.", WITHHELD),  # A quotation is not the citation that is required.
        ("It is 800 [yard][board-minutes].", WITHHELD),
        ("It is 800 [yard] ［board-minutes］.", WITHHELD),
        ("It is 800 [yard] [Load].", WITHHELD),
        ("It is 800 [yard] [kg, board-minutes].", WITHHELD),
        ("It is 800 [yard] [merger].", WITHHELD),  # Only a withheld document has this in brackets.
        ('{"a": "[board-minutes]", "a": "[yard]"}', WITHHELD),
    ],
)
def test_brackets_quoted_from_an_admitted_source_are_no_citation(answer, code):
    readers = {"readers": {"groups": "acl", "everyone": ["all"]}}
    gate, _ = make_gate({"purposes": {"answer": {"citations": "evidence"}}, "documents": readers})
    docs = [doc("yard", SOURCE, acl=["all"], title="[DRAFT] Yard"), doc("closed", "[merger]", acl=["board"])]
    assert gate.run(QUERY, docs, lambda *_: answer).decision.code == code


class Plain(BaseModel):
    text: str


class Wider(Plain):
    notes: str


class Holder(BaseModel):
    inner: Plain


class Excluding(Plain):
    notes: str = Field(default="", exclude=True)


class Requiring(Plain):
    notes: str = Field(exclude=True)


class Private(Plain):
    _notes: str = PrivateAttr(default="")

    def noting(self, notes):
        self._notes = notes
        return self


class Masking(Wider):
    @field_serializer("notes")
    def mask(self, notes):
        return "-"


@dataclass
class Row:
    text: str


class Fields(dict):
    pass


class Items(list):
    pass


def noting(value, notes):
    value.notes = notes
    return value


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (Excluding(text="25", notes="unchecked"), Excluding),
        (Requiring(text="25", notes="unchecked"), dict),
        (Private(text="25").noting("unchecked"), Private),
        (Masking(text="25", notes="unchecked"), Masking),
        (Holder(inner=Wider(text="25", notes="unchecked")), Holder),
        ([Excluding(text="25", notes="unchecked")], list),
        (noting(Row("25"), "unchecked"), Row),
        (noting(Fields(text="25"), "unchecked"), dict),
        ({"days": noting(Items([25]), "unchecked")}, dict),
    ],
)
def test_an_object_leaves_with_no_more_than_its_recorded_json(reply, kind):
    assert b"unchecked" in pickle.dumps(reply)
    result, record = run(reply)
    assert type(result.answer) is kind
    assert b"unchecked" not in pickle.dumps(result.answer)
    assert result.text == record["answer"]


def test_a_secret_and_a_spent_iterator_leave_as_they_were_recorded():
    class Keyed(BaseModel):
        key: SecretStr

    assert run(Keyed(key="unchecked"))[0].answer.key.get_secret_value() != "unchecked"
    assert run({"days": iter([1, 2])})[0].answer == {"days": [1, 2]}


@pytest.mark.parametrize(
    "reply", [Wider(text="25", notes=""), Row("25"), {"total": Decimal("1.10"), 3: (date(2027, 1, 2), 2.0)}]
)
def test_an_object_that_hides_nothing_is_handed_over_as_it_is(reply):
    assert run(reply)[0].answer is reply


def test_respond_sends_the_recorded_json():
    respond = pytest.importorskip("boundary_adapters.fastapi", exc_type=ImportError).respond
    result, record = run({"total": Decimal("12345678901234567.10"), "mean": float("nan"), "line": "a\nb"})
    assert json.loads(record["answer"]) == {"total": "12345678901234567.10", "mean": None, "line": "a\nb"}
    assert record["answer"] in respond(result).body.decode()
    assert json.loads(respond(result).body)["answer"] == json.loads(record["answer"])


@pytest.mark.parametrize("waits_in", ["the call", "a piece"])
@pytest.mark.parametrize("is_generator", [False, True])
def test_a_plain_stream_is_closed_when_its_reader_is_cancelled_while_it_waits(waits_in, is_generator):
    waiting, go_on, closed = threading.Event(), threading.Event(), threading.Event()

    def wait(place):
        if place == waits_in:
            waiting.set()
            go_on.wait(5)
        return "word "

    class ModelStream:
        def __iter__(self):
            return self

        def __next__(self):
            return wait("a piece")

        def close(self):
            closed.set()

    def pieces():
        try:
            yield ""
            yield from ModelStream()
        finally:
            closed.set()

    source = pieces() if is_generator else ModelStream()
    if is_generator:
        next(source)
    gate, records = gate_for()

    async def leave():
        stream = await gate.astream(QUERY, [doc()], lambda *_: wait("the call") and source)
        reading = asyncio.ensure_future(anext(aiter(stream)))
        await asyncio.to_thread(waiting.wait, 5)
        reading.cancel()
        await asyncio.wait([reading])
        go_on.set()

    asyncio.run(leave())
    # The thread that was waiting closes it, and may outlive the loop.
    assert closed.wait(5)
    assert records[-1]["outcome"] == "abandoned"


def fed(pieces, rest="", **purpose):
    gate, records = gate_for(**purpose)
    stream = gate.stream(QUERY, [doc()], lambda *_: rest)
    early = [*map(stream.feed, pieces)]
    return early, "".join(stream), stream.result, records[-1]


def test_pushed_text_is_held_to_the_budget():
    early, late, result, record = fed(["one ", "two ", "three ", "four ", "five "], "unasked", max_tokens=3)
    assert early == ["one ", "two ", "", None, None]
    assert "one two " + late == result.answer == record["answer"] == "one two [...]"


def test_pushed_text_is_held_back_for_a_check_and_may_be_withheld():
    early, late, result, _ = fed(["25 ", "[board]"], citations="checked")
    assert (early, late, result.decision.code) == (["", ""], "", WITHHELD)
    assert fed(["25 "], {"a": 1})[2].decision.code == fed([7])[2].decision.code == WITHHELD


def test_nothing_can_be_pushed_after_a_stop():
    assert gate_for()[0].stream(QUERY, [], lambda *_: "").feed("25") is None
