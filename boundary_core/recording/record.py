"""The audit record, built from an explicit list of fields. docs/ledger.md describes the format."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime
from typing import Any

import orjson

from boundary_core.calls.hooks import Hooks
from boundary_core.decide.case import Case, Passage
from boundary_core.decision import Decision
from boundary_core.findings import earliest
from boundary_core.metadata.recordable import recordable
from boundary_core.policy import Policy
from boundary_core.reasons import REASONS, Code
from boundary_core.version import __version__

FORMAT = 1

Record = dict[str, Any]

# What a record says under `decision` and `reason`.
_OUTCOMES = {
    code: (code.status.value, reason.explanation if code is Code.ALLOW else code.value)
    for code, reason in REASONS.items()
}


def provenance_of(policy: Policy, hooks: Hooks) -> Record:
    """What every record of one gate says of the things that made it."""
    others = [hooks.register, hooks.authorizer, *hooks.checks]
    return {
        "version": __version__,
        "policy": policy.digest,
        "graders": {key: hook.version for key, hook in hooks.graders.items()},
        "context_sources": {name: hook.version for name, hook in hooks.context.items()},
        "hooks": [hook.name for hook in others if hook],
    }


def heading(kind: str, id: str, time: datetime, code: Code | None) -> Record:
    """`code` is None where nothing was decided."""
    decision, reason = _OUTCOMES[code] if code else (None, None)
    return {
        "format": FORMAT,
        "kind": kind,
        "id": id,
        "time": time.isoformat("T", "microseconds"),
        "decision": decision,
        "reason": reason,
    }


def record_of(
    kind: str, case: Case, decision: Decision | None, provenance: Record, keep_text: bool
) -> Record:
    request = case.request
    code = earliest(case.findings) if decision is not None or case.findings else None
    record = heading(kind, case.id, case.time, code)
    record |= {
        "revision": case.revision,
        "query": request.query,
        "rewritten": case.rewritten,
        "follow_up": request.rewrite is not None,
        "intent": case.intent,
        "purpose": request.purpose,
        "principal": request.principal and request.principal.to_dict(),
        "session_id": request.session_id,
        "permission_to_answer": request.permission_to_answer,
        "permission": case.permission,
        "is_decision_request": request.is_decision_request,
        "decision_request_detected": case.detected,
        "adapter_suggestion": request.adapter_suggestion,
        "host_confidence": request.confidence,
        "confidence": case.confidence,
        "supervision": request.supervision,
        "rules": request.rules,
        "accept_lookup": request.accept_lookup,
        "retrieved_docs_count": case.retrieved,
        "documents": _documents(case.passages, keep_text),
        "context": _context(case) if case.context else [],
        "measurements": case.measurements,
        "findings": [finding.to_dict() for finding in case.findings],
        "earlier_findings": [finding.to_dict() for finding in case.earlier],
        "looked_up": case.looked_up,
        "resolution": case.resolution and asdict(case.resolution),
        "corpora": case.corpora,
        "events": _events(case, code),
    }
    if case.rulings:
        record["rulings"] = [asdict(ruling) for ruling in case.rulings]
    if decision is not None:
        record |= asker_view(decision)
    record |= provenance
    return record


def asker_view(decision: Decision) -> Record:
    return {
        "shown": str(decision.code),  # differs from the reason where the policy conceals
        "explanation": decision.explanation,
        "guidance": decision.guidance,
        "message": decision.message if decision.message != decision.guidance else None,
        "next_actions": decision.next_actions,
        "detail": decision.detail,
        "note": decision.note,
        "evidence": [document.id for document in decision.evidence],
        "basis": decision.basis,
        "review_id": decision.review_id,
    }


def _documents(passages: Iterable[Passage], keep_text: bool) -> list[Record]:
    documents = []
    for passage in passages:
        document: Record = {"id": passage.evidence.id, "digest": passage.digest, "fields": passage.fields}
        if passage.score is not None:
            document["score"] = passage.score
        if passage.objections:
            document["withheld"] = passage.objections
        if passage.overruled_by:
            document["ruling_id"] = passage.overruled_by
        if passage.entry:
            document["register"] = asdict(passage.entry)
        if passage.authorized is not None:
            document["authorized"] = passage.authorized
        if passage.lookup:
            document["lookup"] = passage.lookup
        if keep_text:
            document["text"] = passage.evidence.text
            # Graders read it, so replay needs it beside the text.
            if passage.shown and (shown := passage.shown.metadata):
                document["shown"] = {str(key): recordable(value) for key, value in shown.items()}
        documents.append(document)
    return documents


def _context(case: Case) -> list[Record]:
    return [
        {"source": source, **_documents([passage], keep_text=not passage.objections)[0]}
        for source, passages in case.context.items()
        for passage in passages
    ]


def _events(case: Case, code: Code | None) -> list[str]:
    events = ["CORPUS_ACCESS_GRANTED"] if case.corpora and code is Code.ALLOW else []
    findings = case.findings + case.earlier
    crossed = findings and any(finding.code is Code.CORPUS_VIOLATION for finding in findings)
    if crossed:
        events.append("CORPUS_VIOLATION_ATTEMPTED")
    principal = case.request.principal
    if principal and principal.agent and (crossed or case.permission not in ("granted", None)):
        events.append("AGENT_BOUNDARY_EXCEEDED")
    return events


def serialise(record: Record) -> str:
    """One line of JSON. What could pass for a line break or steer a terminal is escaped."""
    try:
        line = orjson.dumps(record).decode()
    except orjson.JSONEncodeError:  # a lone surrogate, or an integer of more than 64 bits
        return json.dumps(record, separators=(",", ":"))
    return line if line.isascii() and "\x7f" not in line else line.translate(_ESCAPES)


_ESCAPES = {
    point: f"\\u{point:04x}"
    for points in (range(0x7F, 0xA0), range(0x2028, 0x202F), range(0x2066, 0x206A))
    for point in points
}
