"""The gate's own evaluation, run again with hooks that answer from one record."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from boundary_core.calls.hooks import HookFailed, Hooks
from boundary_core.calls.steps import Hook, Steps, drive
from boundary_core.calls.stored import Entry, Resolution, RulingTerms
from boundary_core.decide.case import Case
from boundary_core.decide.evaluate import evaluate, readmit, screen
from boundary_core.decide.rulebook import Rulebook
from boundary_core.evaluation.replay.graders import CannotTell, Graders
from boundary_core.evidence import Evidence
from boundary_core.findings import Finding, Kind, earliest, read_finding
from boundary_core.graders.base import Measurement, Span
from boundary_core.policy import Policy
from boundary_core.principal import Principal
from boundary_core.recording.record import Record
from boundary_core.request import Request

PASSED = "PASSED"  # the outcome of a screening or readmission that found nothing; it permits nothing

_AS_RECORDED = (
    "query",
    "purpose",
    "permission_to_answer",
    "is_decision_request",
    "adapter_suggestion",
    "session_id",
    "supervision",
    "rules",
    "accept_lookup",
)


class Compiled:
    """A policy, ready for any number of records."""

    def __init__(self, policy: Policy, models: Path | None = None) -> None:
        self.policy, self.digest = policy, policy.digest
        self.graders = Graders(policy, models)
        self.book = Rulebook.of(policy, Hooks())
        self.fields, self.source_of = self.book.documents.fields, self.book.documents.source_of


class Failed(Exception):
    """The call that failed at the time fails again, with the finding that it left."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class Rerun:
    """Judges a record under the policy that made it, and keeps each call that the judge made."""

    def __init__(self, record: Record, compiled: Compiled) -> None:
        self.record, self.compiled = record, compiled
        self.calls: dict[Hashable, list[Any]] = {}  # the replies to each, in order
        self.reviewed: list[int] | None = None  # the evidence for which a resolution was sought
        self.put_to_rulings: set[str] = set()  # the recorded digests
        self.disputed: list[str] = []  # recorded inputs that were found to be wrong
        self._findings = [*map(read_finding, record["findings"])]
        self._unused = [*record["measurements"]]
        self._checks = [name for name in record["hooks"] if name.startswith("checks.")]
        self._documents = [(_evidence_of(kept), kept) for kept in record["documents"]]
        self._context = [(_evidence_of(kept), kept) for kept in record["context"]]
        self._kept: dict[int, Record] = {
            id(evidence): kept for evidence, kept in self._documents + self._context
        }
        self.case = self._open()

    @property
    def outside(self) -> Finding | None:
        """The finding, if this outcome was not the policy's: a host's refusal, bad input, an interruption."""
        last = self._findings[-1] if self._findings else None
        unjudged = last and last.rule in ("host", "request") and self.record["permission"] is None
        return last if unjudged or (last and last.rule == "gate") else None

    @property
    def has_decision(self) -> bool:
        return self.record["kind"] != "readmission" and (bool(self.case.findings) or not self._only_screened)

    @property
    def outcome(self) -> str:
        return earliest(self.case.findings).value if self.has_decision or self.case.findings else PASSED

    def run(self) -> None:
        """Raises `CannotTell`."""
        if self.outside:
            self.case.findings = self._findings
            return
        try:
            drive(self._steps(replace(self.compiled.book, hooks=self._hooks())))
        except HookFailed as failure:
            if not isinstance(failure.error, Failed):
                raise failure.error from None
            self.case.findings.append(failure.error.finding)

    def kept(self, evidence: Evidence) -> Record:
        """What the record says of this document."""
        return self._kept[id(evidence.original)]

    @property
    def _only_screened(self) -> bool:
        return self.record["retrieved_docs_count"] is None and not self._retrieval_failed()

    def _retrieval_failed(self) -> bool:
        """A retriever that raised, or returned what is not a list of documents."""
        last = self._findings[-1] if self._findings else None
        return bool(last and (last.rule == "retriever" or last.kind is Kind.BAD_DOCUMENTS))

    def _open(self) -> Case:
        record = self.record
        request = Request(
            **{key: record[key] for key in _AS_RECORDED},
            principal=record["principal"] and Principal(**record["principal"]),
            confidence=record["host_confidence"],
            rewrite=record["rewritten"] or (self._rewrite if record["follow_up"] else None),
        )
        return Case(
            record["id"],
            datetime.fromisoformat(record["time"]),
            request,
            [],
            revision=record.get("revision", 1),
        )

    def _steps(self, book: Rulebook) -> Steps[None]:
        if self._only_screened:
            return screen(book, self.case)
        retrieved = [evidence for evidence, kept in self._documents if "lookup" not in kept]
        if self.record["kind"] == "readmission":
            documents = retrieved if self._has_documents() else self._retrieve("")
            return readmit(book, self.case, documents, [evidence for evidence, _ in self._context])
        return evaluate(book, self.case, retrieved if self._has_documents() else self._retrieve)

    def _has_documents(self) -> bool:
        return self.record["retrieved_docs_count"] is not None

    def _hooks(self) -> Hooks:
        def hook(name: str, answer: Callable[..., Any], tag: Hashable = None) -> Hook:
            return Hook(name, partial(self._call, tag or name, answer))

        record, lookup = self.record, self.compiled.policy.lookup
        has_store = "register" in record["hooks"]
        return Hooks(
            graders={
                s.key: hook(s.key, partial(self._measure, s.key), s)._replace(instant=s.instant)
                for s in self.compiled.graders.settings
            },
            checks=[hook(name, partial(self._check, n), (name, n)) for n, name in enumerate(self._checks)],
            authorizer=hook("authorizer", self._authorize) if "authorizer" in record["hooks"] else None,
            context={n: hook(f"context.{n}", partial(self._provide, n)) for n in record["context_sources"]},
            lookup={
                source.name: hook(f"lookup.{source.name}", partial(self._look_up, source.name))
                for source in (lookup.sources if lookup else ())
            },
            register=hook("register", self._entries) if has_store else None,
            resolution=Hook("reviews", self._resolution) if has_store else None,
            rulings=Hook("rulings", self._rulings) if has_store else None,
        )

    def _call(self, tag: Hashable, answer: Callable[..., Any], *arguments: Any) -> Any:
        try:
            reply = answer(*arguments)
        except Failed as failure:
            self.calls.setdefault(call_of(tag, arguments), []).append(failure)
            raise
        self.calls.setdefault(call_of(tag, arguments), []).append(reply)
        return reply

    def _fail_if_recorded(self, name: str) -> None:
        """A failure ends the judging, so it comes after every recorded lookup, context and choice."""
        if self._has_failed(name) and self._is_last_pass():
            raise Failed(self._findings[-1])

    def _has_failed(self, name: str) -> bool:
        return bool(self._findings) and (self._findings[-1].kind, self._findings[-1].rule) == (
            Kind.FAILURE,
            name,
        )

    def _is_last_pass(self) -> bool:
        has_all_context = sum(map(len, self.case.context.values())) == len(self._context)
        return has_all_context and len(self.case.earlier) == len(self.record["earlier_findings"])

    def _retrieve(self, question: str) -> list[Evidence]:
        raise Failed(self._findings[-1])

    def _rewrite(self, query: str) -> str:
        self._fail_if_recorded("rewrite")
        raise CannotTell("the follow-up question was never rewritten")

    def _measure(self, key: str, text: str, evidence: Sequence[Evidence]) -> Measurement:
        of = "query" if text == self.record["query"] else "rewritten"
        wanted = key, of, [self.kept(document)["digest"] for document in evidence]
        for position, noted in enumerate(self._unused):
            if (noted["grader"], noted["of"], noted["documents"]) == wanted:
                del self._unused[position]
                spans = tuple(Span(**span) for span in noted["spans"])
                return Measurement(noted["score"], noted["label"], noted["detail"], spans)
        self._fail_if_recorded(key)
        raise CannotTell(f"the record lacks a measurement by `{key}`")

    def _entries(self, sources: Sequence[str]) -> dict[str, Entry]:
        self._fail_if_recorded("register")
        # It is asked about the passages that arrived last: from the retriever, a lookup or a context source.
        lookup = self.case.looked_up[-1] if self.case.looked_up else None
        latest = [[p for p in self.case.passages if p.lookup == lookup], *self.case.context.values()][-1]
        return {
            self.compiled.source_of(passage) or "": _entry_of(held)
            for passage in latest
            if (held := self.kept(passage.evidence).get("register"))
        }

    def _authorize(self, request: Request, evidence: Sequence[Evidence]) -> list[bool]:
        permits = [self.kept(document).get("authorized") for document in evidence]
        if None in permits:
            self._fail_if_recorded("authorizer")
            raise CannotTell("the authorizer was not asked about a document")
        return [permit is True for permit in permits]

    def _check(self, position: int, request: Request, evidence: Sequence[Evidence]) -> list[Finding]:
        """Checks may share a name, as lambdas do. The first then reports for all, and the last fails."""
        name = self._checks[position]
        if name not in self._checks[position + 1 :]:
            self._fail_if_recorded(name)
        if name in self._checks[:position] or not self._is_last_pass():
            return []
        return [f for f in self._findings if f.rule == name and f.kind is not Kind.FAILURE]

    def _provide(self, name: str, question: str, evidence: Sequence[Evidence]) -> list[Evidence]:
        self._fail_if_recorded(f"context.{name}")
        return [document for document, kept in self._context if kept["source"] == name]

    def _look_up(self, name: str, question: str) -> list[Evidence]:
        if name not in self.record["looked_up"]:
            raise CannotTell(f"nothing was looked up in {name!r}")
        self._fail_if_recorded(f"lookup.{name}")
        return [document for document, kept in self._documents if kept.get("lookup") == name]

    def _resolution(self, key: str, time: datetime) -> Resolution | None:
        self.reviewed = self._admitted()
        self._fail_if_recorded("reviews")
        if not (held := self.record["resolution"]):
            return None
        # A mark depends on the text, which may not have been kept, so each is exchanged for today's.
        chosen = (
            passage.mark
            for passage in self.case.admitted
            for kept in [self.kept(passage.evidence)]
            if replace(passage, digest=kept["digest"], fields=kept["fields"]).mark in held["chosen"]
        )
        return Resolution(**{**held, "chosen": tuple(chosen)})

    def _rulings(self, tenant: str | None, digests: Sequence[str], time: datetime) -> list[RulingTerms]:
        if self._has_failed("rulings"):
            raise Failed(self._findings[-1])
        self.put_to_rulings = {self.kept(passage.evidence)["digest"] for passage in self.case.admitted}
        # A fingerprint begins with the digest of a text, which is exchanged as a mark is.
        todays = {self.kept(passage.evidence)["digest"]: passage.digest for passage in self.case.passages}

        def exchanged(fingerprints: Sequence[str]) -> tuple[str, ...]:
            parts = (fingerprint.partition(":") for fingerprint in fingerprints)
            return tuple(f"{todays.get(digest, digest)}:{rest}" for digest, _, rest in parts)

        return [
            RulingTerms(
                id=held["id"], chosen=exchanged(held["chosen"]), overruled=exchanged(held["overruled"])
            )
            for held in self.record.get("rulings", ())
        ]

    def _admitted(self) -> list[int]:
        return [id(passage.evidence) for passage in self.case.admitted]


def call_of(tag: Hashable, arguments: Sequence[Any]) -> Hashable:
    """What a hook was asked. Documents count by identity, and the request is the same throughout."""
    asked = (
        given if isinstance(given, str) else tuple(x if isinstance(x, str) else id(x.original) for x in given)
        for given in arguments
        if not isinstance(given, Request)
    )
    return tag, *asked


def _evidence_of(kept: Record) -> Evidence:
    """The digest stands in for a text that was not kept. No rule reads the text; only graders do."""
    score = None if "lookup" in kept else kept.get("score")
    return Evidence(
        id=kept["id"],
        text=kept.get("text") or kept["digest"],
        metadata=kept.get("shown", {}) | kept["fields"],
        score=score,
    )


def _entry_of(held: Record) -> Entry:
    readers = held["readers"]
    return Entry(**{**held, "readers": None if readers is None else tuple(readers)})
