"""The asker's view of a case. The record has the rest."""

from collections.abc import Iterable

from boundary_core.decide.case import Case, as_shown
from boundary_core.decide.evidence import NOTHING_FOUND
from boundary_core.decide.rules.question import reply_to_small_talk
from boundary_core.decision import Decision
from boundary_core.findings import Finding, Kind, earliest
from boundary_core.policy import Policy
from boundary_core.reasons import REASONS, SUGGESTION_ADVISORY, SUGGESTION_IGNORED, Code, Status

_ALLOWED = REASONS[Code.ALLOW]


def concealed(policy: Policy, findings: list[Finding]) -> list[Finding]:
    """The findings as the asker may know them."""
    if not policy.conceal_withheld:
        return findings
    return [NOTHING_FOUND if _tells_of_documents(finding) else finding for finding in findings]


def _tells_of_documents(finding: Finding) -> bool:
    # Too little evidence is concealed as well: it is what remains once the right document is withheld.
    return finding.kind is Kind.WITHHELD or finding.code is Code.EVIDENCE_INSUFFICIENT


def decision_of(case: Case, policy: Policy, review_id: str | None = None) -> Decision:
    advised = case.request.adapter_suggestion is not None
    if not case.findings:
        return Decision(
            id=case.id,
            code=Code.ALLOW,
            guidance=_ALLOWED.guidance,
            next_actions=_ALLOWED.next_actions,
            note=SUGGESTION_ADVISORY if advised else None,
            evidence=as_shown(case.admitted),
            context=as_shown(case.supplied) if case.context else (),
            basis=case.basis,
            review_id=review_id,
        )
    findings = concealed(policy, case.findings)
    code = earliest(findings)
    _, guidance, actions = REASONS[code]
    causes = [finding for finding in findings if finding.code is code]
    hints = [finding.hint for finding in causes]
    principal = case.request.principal
    if principal and principal.groups_incomplete and code.startswith("STOP.PERMISSION"):
        hints.append("Your sign-in token left out some of your groups.")
    reply, message = None, message_for(policy, code)
    if all(finding.kind is Kind.GREETING for finding in causes):
        reply = reply_to_small_talk(policy, case.question, case.intent)
    elif case.resolution and case.resolution.action == "reply" and code.status is Status.REVIEW:
        reply = case.resolution.reply
    elif case.offer_lookup and policy.lookup:
        guidance, actions = policy.lookup.offer, (*actions, "lookup")
        message = guidance
    return Decision(
        id=case.id,
        code=code,
        guidance=reply or guidance,
        next_actions=() if reply and code.status is Status.REVIEW else actions,
        detail=joined(hints),
        note=SUGGESTION_IGNORED if advised else None,
        reply=reply,
        review_id=review_id,
        message=reply or message,
    )


def message_for(policy: Policy, code: Code) -> str:
    """The policy's words for the reason that the asker is told, which may conceal the true one."""
    return policy.messages.get(code) or policy.messages.get(code.status, "")


def joined(hints: Iterable[str]) -> str | None:
    return " ".join(dict.fromkeys(filter(None, hints))) or None
