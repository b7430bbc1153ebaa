"""What a reviewer is given of a case: the request, the findings and the passages."""

from typing import Literal

from boundary_core.calls.stored import Referral, ReviewPassage
from boundary_core.decide.case import Case, Passage
from boundary_core.decide.disputes import disputed
from boundary_core.evidence import Evidence
from boundary_core.findings import earliest
from boundary_core.metadata.recordable import recordable
from boundary_core.policy import Policy
from boundary_core.reasons import Code, Status

_DATE_KEYS = ("modified", "last_modified", "last_modified_date", "updated", "updated_at", "when", "date")
_LONGEST_LABEL = 200


def referral_of(case: Case, policy: Policy, digest: str) -> Referral | None:
    """None unless the case waits for a person, or rests on a lookup that one may approve."""
    if not (case.findings or case.looked_up) or case.resolution:
        return None
    code = earliest(case.findings)
    if code.status is Status.STOP:
        return None
    contested = disputed(policy, case)
    exhibits = [_kept(passage, "evidence") for passage in case.admitted]
    exhibits += (_kept(passage, "context") for passage in case.supplied)
    return Referral(
        kind="lookup" if code is Code.ALLOW else "review",
        key=case.review_key,
        decision_id=case.id,
        time=case.time,
        code=code.value,
        policy=digest,
        principal=case.request.principal,
        purpose=case.request.purpose,
        query=case.request.query,
        rewritten=case.rewritten,
        findings=tuple(finding.to_dict() for finding in case.findings),
        exhibits=tuple(exhibits),
        disputed={p.mark: contested[id(p)] for p in case.admitted if id(p) in contested},
        labels={passage.mark: _labels(policy, passage) for passage in case.admitted},
    )


def _kept(passage: Passage, role: Literal["evidence", "context"]) -> ReviewPassage:
    evidence = Evidence(id=passage.evidence.id, text=passage.evidence.text, metadata=passage.fields)
    return ReviewPassage(passage.mark, evidence, role, passage.lookup, passage.authorized)


def _labels(policy: Policy, passage: Passage) -> dict[str, str]:
    metadata = passage.shown.metadata if passage.shown else {}
    shown = {key: recordable(metadata.get(key)) for key in ("title", *_DATE_KEYS)}
    rules = policy.documents.updated, policy.documents.effective
    dates = [passage.fields.get(rule.field) for rule in rules if rule] + [*map(shown.get, _DATE_KEYS)]
    labels = {"title": shown.get("title"), "date": next(filter(None, dates), None)}
    return {name: str(value)[:_LONGEST_LABEL] for name, value in labels.items() if value}
