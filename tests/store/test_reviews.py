"""The review queue: who sees what, who may settle, and what a resolution does to the next request."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from threading import Barrier

import pytest

from boundary_core import BoundaryError, Gate, Principal
from boundary_core.store import ReviewError, Store, StoreError
from tests.store.ledger_support import BEN, CONFLICTING, REVIEWER, export_of, gate_on, refer
from tests.store.review_support import WHY, propose
from tests.support import ANA, QUERY, doc


def never(query, evidence):
    pytest.fail("The generator was called.")


def ids(review):
    return [passage.evidence.id for passage in review.passages]


def test_a_choice_feeds_the_next_run_for_that_person_question_and_evidence_only(store):
    told = []
    gate = gate_on(store, on_review=told.append)
    id = refer(gate)
    assert refer(gate, docs=CONFLICTING[::-1]) == id == told[0]["review_id"]
    review = store.reviews.show(id, REVIEWER)
    assert [*store.reviews.list(REVIEWER)] == [review]
    assert (review.asker, review.query, review.actions) == ("u17", QUERY, ("choose", "reply", "reject"))
    assert review.passages[1].evidence.metadata == {"source": "2025.md", "days": 28}

    record = store.reviews.resolve(id, REVIEWER, "choose", chosen="leave-2025", **WHY)

    assert [record["why"]] == [
        kept["why"] for kept in store.records(kind="resolution", id=review.decision_id)
    ]
    assert (record["reviewer"]["id"], record["action"]) == ("r1", "choose")
    assert [*store.reviews.list()] == []
    assert [review.open for review in store.reviews.list(settled=True)] == [False]
    result = gate.run(
        QUERY, CONFLICTING, lambda query, evidence: " ".join(e.id for e in evidence), principal=ANA
    )
    assert (result.answer, result.decision.review_id) == ("leave-2025", id)
    assert refer(gate, principal=Principal(id="u19", groups=ANA.groups)) != id
    assert refer(gate, docs=[CONFLICTING[0], {**CONFLICTING[1], "text": "28 days, for now."}]) != id
    assert gate.check("How many days of leave are there?", CONFLICTING, principal=ANA).status == "REVIEW"
    assert gate.check(QUERY, CONFLICTING, principal=ANA, permission_to_answer=False).status == "STOP"
    assert store.verify().ok
    assert "Employees get" not in "".join(export_of(store))


@pytest.mark.parametrize(
    ("action", "reply", "code"),
    [("reply", "It is 28 \0\ud800.", "REVIEW.EVIDENCE_CONFLICT"), ("reject", None, "STOP.JUDGMENT_REQUIRED")],
)
def test_a_reply_or_a_rejection_generates_nothing_and_opens_no_new_review(store, action, reply, code):
    gate = gate_on(store)
    store.reviews.resolve(refer(gate), REVIEWER, action, reply=reply, **WHY)
    decision = gate.run(QUERY, CONFLICTING, never, principal=ANA).decision
    assert (decision.code, decision.reply, [*store.reviews.list()]) == (code, reply, [])


def test_a_resolution_expires_and_the_request_is_then_reviewed_anew(monkeypatch):
    gate = gate_on("sqlite://", {"audit": {"resolution_hours": 2}})
    first = refer(gate)
    key = gate.store.reviews.resolve(first, REVIEWER, "reject", **WHY)["review_key"]
    now = datetime.now(UTC)
    assert gate.store.reviews.resolution(key, now + timedelta(minutes=119)).review_id == first

    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return now + timedelta(hours=2)

    monkeypatch.setattr("boundary_core.recording.recorded.datetime", Later)
    assert refer(gate) != first


@pytest.mark.parametrize(
    "asker", [ANA, Principal(id="U17 "), Principal(id="r2", email="Ana@Example.com"), Principal(id=ANA.email)]
)
def test_nobody_settles_their_own_request(asker):
    gate = gate_on("sqlite://")
    with pytest.raises(ReviewError, match="their own request"):
        gate.store.reviews.resolve(refer(gate), asker, "reject", **WHY)


def test_of_simultaneous_resolutions_one_wins(store, url):
    id, start = refer(gate_on(store)), Barrier(6)

    def settle(number):
        with Store(url) as own:
            start.wait()
            try:
                return own.reviews.resolve(id, Principal(id=f"r{number}"), "reply", reply=str(number), **WHY)[
                    "reply"
                ]
            except ReviewError as error:
                return str(error)

    with ThreadPoolExecutor(6) as pool:
        outcomes = [*pool.map(settle, range(6))]
    (record,) = store.records(kind="resolution")
    assert sorted(outcomes) == [record["reply"], *[f"Review {id} is already settled."] * 5]


def test_simultaneous_referrals_open_one_review(store, url):
    with ThreadPoolExecutor(6) as pool:
        assert len({*pool.map(refer, [gate_on(url) for _ in range(3)] * 2)}) == 1


def test_a_reviewer_neither_sees_nor_chooses_a_passage_that_they_may_not_read(store):
    id = refer(gate_on(store))
    whole, partial = store.reviews.show(id, REVIEWER), store.reviews.show(id, BEN)
    assert "'leave-2025' has 28" in whole.findings[0]["detail"]
    assert (ids(partial), partial.hidden) == (["leave-2024"], 1)
    for view in (partial, *store.reviews.list(BEN), *store.reviews.list()):
        assert not any(trace in json.dumps(view.to_dict()) for trace in ("leave-2025", "28 days", "has 28"))
    for name in ("leave-2025", whole.passages[1].mark):
        with pytest.raises(ReviewError, match="not among the evidence"):
            store.reviews.resolve(id, BEN, "choose", chosen=name, **WHY)


def test_the_register_decides_what_a_reviewer_may_read_now(store):
    id = refer(gate_on(store))
    store.register.add("2024.md", readers=["group:board"])
    assert ids(store.reviews.show(id, REVIEWER)) == ["leave-2025"]


def test_grants_corpora_and_tenants_bind_a_reviewer():
    grants = [
        {"to": {"groups": ["staff"]}, "corpora": ["handbook"]},
        {"to": {"groups": ["hr"]}, "corpora": ["contracts"]},
    ]
    gate = gate_on(
        "sqlite://", {"grants": grants, "documents": {"corpus": {"field": "in"}, "tenant": {"field": "of"}}}
    )
    docs = [doc(name, name, days=name, of="acme", **{"in": name}) for name in ("handbook", "contracts")]
    id, reviews = refer(gate, docs=docs), gate.store.reviews
    assert ids(reviews.show(id, BEN)) == ["handbook"]
    assert reviews.show(id, Principal(id="r2", tenant="acme")).actions == ("reply", "reject")
    for tenant in ("globex", None):
        outsider = Principal(id="r2", groups=ANA.groups, tenant=tenant)
        assert [*reviews.list(outsider)] == []
        with pytest.raises(ReviewError, match="tenant"):
            reviews.resolve(id, outsider, "reject", **WHY)


def test_a_reviewer_with_no_grant_reads_nothing_even_where_documents_have_no_readers():
    gate = gate_on("sqlite://", {"grants": [{"to": {"groups": ["staff"]}}], "documents": {}})
    assert gate.store.reviews.show(refer(gate), Principal(id="r2")).hidden == 2


def test_the_hosts_authorizer_binds_a_reviewer():
    def authorizer(request, documents):
        return [request.principal == ANA or document.id == "leave-2024" for document in documents]

    gate = gate_on("sqlite://", authorizer=authorizer)
    id, reviews = refer(gate), gate.store.reviews
    assert ids(reviews.show(id, REVIEWER)) == []
    assert ids(reviews.show(id, REVIEWER, authorizer=authorizer)) == ["leave-2024"]
    with pytest.raises(StoreError, match="authorizer"):
        reviews.show(id, REVIEWER, authorizer=lambda request, documents: ["yes", "yes"])


def test_context_is_shown_under_the_same_readers_and_cannot_be_chosen():
    class Glossary:
        version = "1"

        def provide(self, query, evidence):
            return [doc("day", "A working day.", acl=["staff"]), doc("grade", "A pay grade.", acl=["hr"])]

    gate = gate_on("sqlite://", context={"glossary": Glossary()})
    id = refer(gate)
    assert ids(gate.store.reviews.show(id, BEN)) == ["leave-2024", "day"]
    with pytest.raises(ReviewError, match="not among the evidence"):
        gate.store.reviews.resolve(id, BEN, "choose", chosen="day", **WHY)


def test_a_reply_that_rested_on_context_is_not_given_once_that_is_closed_to_the_asker():
    class Glossary:
        version = "1"

        def provide(self, query, evidence):
            return [doc("grade", "Grade 9 gets 40 days.", acl=["payroll"])]

    gate = gate_on("sqlite://", context={"glossary": Glossary()})
    before, after = (Principal(id="u5", groups={"staff", "hr", *more}) for more in (["payroll"], []))
    reviewer = Principal(id="u6", groups=before.groups)
    gate.store.reviews.resolve(refer(gate, before), reviewer, "reply", reply="Grade 9 gets 40.", **WHY)
    replies = [gate.check(QUERY, CONFLICTING, principal=who).reply for who in (before, after)]
    assert replies == ["Grade 9 gets 40.", None]


def test_a_choice_is_refused_where_it_would_settle_nothing():
    gate = gate_on("sqlite://", {"purposes": {"answer": {"min_confidence": 0.9}}})
    id = gate.check(QUERY, CONFLICTING, principal=ANA, confidence=0.5).review_id
    with pytest.raises(ReviewError, match="can reply or reject here, but not choose"):
        gate.store.reviews.resolve(id, REVIEWER, "choose", chosen="leave-2025", **WHY)


def test_passages_that_share_an_id_are_chosen_by_mark():
    gate = gate_on("sqlite://")
    docs = [{**document, "id": "leave"} for document in CONFLICTING]
    id, reviews = refer(gate, docs=docs), gate.store.reviews
    with pytest.raises(ReviewError, match="by its mark"):
        reviews.resolve(id, REVIEWER, "choose", chosen="leave", **WHY)
    reviews.resolve(id, REVIEWER, "choose", chosen=reviews.show(id, REVIEWER).passages[1].mark[:12], **WHY)
    assert [e.text for e in gate.check(QUERY, docs, principal=ANA).evidence] == [docs[1]["text"]]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"id": "nothing"}, "no review 'nothing'"),
        ({"reviewer": "r1"}, "is a Principal"),
        ({"reviewer": None}, "is a Principal"),
        ({"reviewer": Principal(groups="hr")}, "with an id"),
        ({"action": "allow"}, "one of choose"),
        ({"action": "approve"}, "not approve"),
        ({"action": "choose"}, "needs the passages"),
        ({"action": "choose", "chosen": [7]}, "not among the evidence"),
        ({"action": "reply", "reply": " "}, "needs the text"),
        ({"reply": "Yes."}, "no other action"),
        ({"why": ""}, "Say why"),
    ],
)
def test_a_mistaken_resolution_leaves_the_review_open(keywords, cause):
    gate = gate_on("sqlite://")
    with pytest.raises(ReviewError, match=cause):
        gate.store.reviews.resolve(
            **{"id": refer(gate), "reviewer": REVIEWER, "action": "reject", **WHY} | keywords
        )
    assert len([*gate.store.reviews.list()]) == 1


def test_the_queue_may_be_kept_apart_from_the_ledger():
    ledger, queue = Store("sqlite://"), Store("sqlite://")
    gate = Gate(gate_on(ledger).policy, audit=ledger, store=queue)
    queue.reviews.resolve(refer(gate), REVIEWER, "choose", chosen="leave-2025", **WHY)
    assert gate.check(QUERY, CONFLICTING, principal=ANA).allowed
    assert (queue.verify().ok, ledger.verify().ok) == (True, True)
    assert "in another database" in ledger.verify().notes[-1]


@pytest.mark.parametrize(("action", "entered"), [("approve", ["law.html"]), ("reject", [])])
def test_a_lookup_is_proposed_once_and_enters_the_register_only_on_approval(store, action, entered):
    id = propose(store, source="law.html")
    assert propose(store, source="law.html") == id != propose(store, BEN, source="law.html")
    with pytest.raises(ReviewError, match="their own request"):
        store.reviews.resolve(id, BEN, action, **WHY)
    assert store.register.entries() == {}
    with pytest.raises(ReviewError, match="may not read"):
        store.reviews.resolve(id, Principal(id="r2"), "approve", **WHY)
    store.reviews.resolve(id, REVIEWER, action, **WHY)
    assert [*store.register.entries()] == entered
    propose(store, source="law.html")
    assert ([*store.reviews.list()], store.verify().ok) == ([], True)


def test_an_approval_that_the_register_refuses_settles_nothing(store):
    id = propose(store)
    with pytest.raises(BoundaryError, match="no 'source'"):
        store.reviews.resolve(id, REVIEWER, "approve", **WHY)
    assert (store.reviews.show(id, REVIEWER).open, store.count(kind="resolution")) == (True, 0)


@pytest.mark.parametrize("key", ["title", "date"])
def test_an_array_in_a_label_does_not_keep_a_case_from_review(key):
    array = pytest.importorskip("numpy").array(["a", "b"])
    docs = [
        doc(f"leave-{days}", f"It is {days}.", days=days, acl=["staff"], **{key: array}) for days in (25, 28)
    ]
    gate = gate_on("sqlite://")
    review = refer(gate, docs=docs)
    assert [record["review_id"] for record in gate.store.records(kind="decision")] == [review]
