"""Where records go, and what follows from one: a review is opened, a person is told."""

from __future__ import annotations

import json
from collections.abc import Callable
from time import perf_counter
from typing import Any, Protocol

from opentelemetry.trace import Span

from boundary_core.calls.hooks import log
from boundary_core.calls.steps import Hook, Steps, uninterrupted
from boundary_core.calls.stored import Referral
from boundary_core.decide.case import Case
from boundary_core.decide.view import decision_of, message_for
from boundary_core.decision import Decision
from boundary_core.errors import AuditError, BoundaryError
from boundary_core.policy import Policy
from boundary_core.reasons import Code
from boundary_core.recording.record import Record, record_of, serialise
from boundary_core.recording.referral import referral_of
from boundary_core.recording.telemetry import Telemetry

# Among a record's `hooks` if the register and the review queue are not in the ledger's database.
SEPARATE_STORE = "separate_store"

_Draft = tuple[Decision | None, Record, str]  # with the record as its line of JSON


class ReviewQueue(Protocol):
    """A `Store`, as the recorder sees it."""

    @property
    def reviews(self) -> Any: ...

    def append(self, line: str) -> None: ...

    def _append_referred(self, referral: Referral, record_naming: Callable[[str], str]) -> None: ...


class Recorder:
    def __init__(
        self,
        policy: Policy,
        provenance: Record,
        write: Hook,
        store: ReviewQueue | None,
        telemetry: Telemetry,
        on_review: Hook | None,
        on_violation: Hook | None,
        limit: float | None = None,
    ) -> None:
        self._policy, self.provenance, self.telemetry = policy, provenance, telemetry
        self._write, self._keep_text = write, policy.audit.document_text
        self._refer = store and Hook("reviews", store.reviews.refer, limit=limit)
        self._together = None
        if store and write.function == store.append:
            self._together = Hook("audit", store._append_referred, limit=limit)
        elif store:
            self.provenance = provenance | {"hooks": [*provenance["hooks"], SEPARATE_STORE]}
        self._on_review, self._on_violation = on_review, on_violation

    def close(self, kind: str, case: Case, span: Span, started: float) -> Steps[Decision | None]:
        """Record a case. It has a decision only if its `kind` is "decision"."""
        return uninterrupted(self._close(kind, case, span, started))

    def _close(self, kind: str, case: Case, span: Span, started: float) -> Steps[Decision | None]:
        may_refer = kind == "decision" and self._refer
        referral = referral_of(case, self._policy, self.provenance["policy"]) if may_refer else None
        if referral and self._together:
            decision, record, line = yield from self._refer_and_write(self._together, referral, case, span)
        else:
            review_id = case.resolution.review_id if case.resolution else None
            if referral and self._refer:
                review_id = yield from self._must(self._refer, span, referral)
            decision, record, line = self._draft(kind, case, span, review_id)
            yield from self._must(self._write, span, line)
        self.telemetry.recorded(span, record, perf_counter() - started)
        if self._on_review and record["decision"] == "REVIEW" and not case.resolution:
            yield from _notify(self._on_review, line)
        if self._on_violation and record["events"] and record["events"] != ["CORPUS_ACCESS_GRANTED"]:
            yield from _notify(self._on_violation, line)
        return decision

    def write(self, record: Record, span: Span, started: float) -> Steps[str]:
        line = _line_of(record, span)
        yield from uninterrupted(self._must(self._write, span, line))
        self.telemetry.recorded(span, record, perf_counter() - started)
        return line

    def _draft(self, kind: str, case: Case, span: Span, review_id: str | None) -> _Draft:
        decision = decision_of(case, self._policy, review_id) if kind == "decision" else None
        record = record_of(kind, case, decision, self.provenance, self._keep_text)
        return decision, record, _line_of(record, span)

    def _refer_and_write(self, hook: Hook, referral: Referral, case: Case, span: Span) -> Steps[_Draft]:
        """In one transaction. The record names the review, whose id is known only within it."""
        drafts = []

        def naming(review_id: str) -> str:
            drafts.append(self._draft("decision", case, span, review_id))
            return drafts[-1][-1]

        yield from self._must(hook, span, referral, naming)
        return drafts[-1]

    def _must(self, hook: Hook, span: Span, *arguments: object) -> Steps[Any]:
        try:
            return (yield hook, arguments)
        except Exception as error:
            self.telemetry.outage(span)
            message = message_for(self._policy, Code.CHECK_FAILED)
            if isinstance(error, AuditError):
                error.message = message
                raise
            cause = error if isinstance(error, BoundaryError) else f"{type(error).__name__}: {error}"
            outage = AuditError(f"The audit record could not be written. {cause}")
            outage.message = message
            raise outage from error


def _line_of(record: Record, span: Span) -> str:
    trace_id = span.get_span_context().trace_id
    record["trace_id"] = f"{trace_id:032x}" if trace_id else None
    return serialise(record)


def _notify(hook: Hook, line: str) -> Steps[None]:
    try:
        yield hook, (json.loads(line),)
    except Exception:  # The decision is made and recorded, and stands whether or not anyone hears of it.
        log.exception("`%s` failed.", hook.name)
