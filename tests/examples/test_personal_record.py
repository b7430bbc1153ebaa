"""A personal record: what is listed is answered, and the rest only by a lookup that was accepted."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from boundary_core import Principal
from boundary_core.store import StoreError

example = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[2] / "examples" / "personal_record" / "main.py"))
)


@pytest.fixture
def assistant():
    return example.Assistant()


def test_a_listed_film_is_answered_under_its_rule(assistant):
    result = assistant.ask("What happens in Frozen?")
    assert result.decision.basis == "inferable:listed_media"
    assert "Anna" in result.answer
    assert "lookup" not in result.decision.next_actions


def test_a_stated_fact_is_explicit(assistant):
    assert assistant.ask("Do I like mushroom dumplings?").decision.basis == "explicit"


@pytest.mark.parametrize(
    "question", [example.SEQUEL, "Why do volcanoes erupt?", "Is Frozen long?", "Who wrote Matilda?"]
)
def test_a_sequel_a_curiosity_and_the_unlisted_get_only_an_offer(assistant, question):
    result = assistant.ask(question)
    assert (result.answer, result.decision.status) == (None, "STOP")
    assert result.decision.guidance == "That is not in my record. Shall I look it up?"
    assert "lookup" in result.decision.next_actions


@pytest.mark.parametrize(
    "options",
    [{"principal": Principal(id="guest")}, {"principal": example.CHILD, "is_decision_request": True}],
)
def test_no_lookup_follows_a_refused_person_or_a_decision_request(assistant, options):
    for accepted in (False, True):
        decision = assistant.gate.check(example.SEQUEL, [], accept_lookup=accepted, **options)
        (record,) = assistant.gate.store.records(id=decision.id)
        assert (decision.status, record["looked_up"]) == ("STOP", [])
        assert "lookup" not in decision.next_actions


def test_the_library_is_tried_before_the_open_source(assistant):
    for question, tried in [(example.SEQUEL, ["library"]), ("Who wrote Matilda?", ["library", "open"])]:
        decision = assistant.ask(question, accept_lookup=True).decision
        assert next(assistant.gate.store.records(id=decision.id))["looked_up"] == tried


@pytest.mark.parametrize("action", ["approve", "reject"])
def test_a_lookup_is_marked_and_becomes_known_only_by_approval(assistant, action):
    store = assistant.gate.store
    before = store.register.history()
    result = assistant.ask(example.SEQUEL, accept_lookup=True)
    assert result.answer.startswith("I looked it up: ")
    assert result.decision.basis == "lookup:library"
    assistant.index += result.decision.evidence
    with pytest.raises(StoreError, match="their own request"):
        store.reviews.resolve(result.decision.review_id, example.CHILD, "approve", why="I want it.")
    assert (assistant.ask(example.SEQUEL).answer, store.register.history()) == (None, before)

    store.reviews.resolve(result.decision.review_id, example.PARENT, action, why="We talked about it.")
    approved = action == "approve"
    assert ("library/frozen-2" in store.register.entries()) is approved
    assert assistant.ask(example.SEQUEL).answer == (example.LIBRARY[0].text if approved else None)


def test_the_program_runs(capsys):
    example.main()
    assert "Entries before approval: 3\nEntries after approval: 4" in capsys.readouterr().out
