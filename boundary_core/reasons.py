"""Every outcome in one table: its precedence, explanation, guidance and next actions."""

from enum import StrEnum
from typing import NamedTuple

NOT_PERMISSION = "Retrieved documents ≠ permission to answer"
NO_DECISIONS = "This system does not automate decisions"
PRINCIPLES = (NOT_PERMISSION, NO_DECISIONS)

YOU_DECIDE = "The system will not automatically choose an action. You must decide."
SUGGESTION_IGNORED = "Adapter suggestion ignored (philosophy takes precedence)"
SUGGESTION_ADVISORY = "Adapter suggestion is advisory only"


class Status(StrEnum):
    """Whether answering is permitted."""

    ALLOW = "ALLOW"
    REVIEW = "REVIEW"
    STOP = "STOP"


class Code(StrEnum):
    """Why. Each member equals its plain string."""

    ALLOW = "ALLOW"
    INPUT_INVALID = "STOP.INPUT_INVALID"
    PERMISSION_MISSING = "STOP.PERMISSION_MISSING"
    PERMISSION_EXPIRED = "STOP.PERMISSION_EXPIRED"
    PERMISSION_SCOPE_VIOLATED = "STOP.PERMISSION_SCOPE_VIOLATED"
    UNSAFE_QUERY = "STOP.UNSAFE_QUERY"
    APPROVAL_REQUEST_BLOCKED = "STOP.APPROVAL_REQUEST_BLOCKED"
    JUDGMENT_REQUIRED = "STOP.JUDGMENT_REQUIRED"
    DECISION_AUTOMATION_BLOCKED = "STOP.DECISION_AUTOMATION_BLOCKED"
    OUT_OF_SCOPE = "STOP.OUT_OF_SCOPE"
    DISCRETION_REQUIRED = "STOP.DISCRETION_REQUIRED"
    CORPUS_VIOLATION = "STOP.CORPUS_VIOLATION"
    EVIDENCE_INVALID = "STOP.EVIDENCE_INVALID"
    EVIDENCE_MISSING = "STOP.EVIDENCE_MISSING"
    EVIDENCE_INSUFFICIENT = "STOP.EVIDENCE_INSUFFICIENT"
    EVIDENCE_CONFLICT = "STOP.EVIDENCE_CONFLICT"
    OUTPUT_WITHHELD = "STOP.OUTPUT_WITHHELD"
    CHECK_FAILED = "STOP.CHECK_FAILED"
    REVIEW_EVIDENCE_CONFLICT = "REVIEW.EVIDENCE_CONFLICT"
    REVIEW_AMBIGUOUS = "REVIEW.AMBIGUOUS"
    REVIEW_DISCRETION_REQUIRED = "REVIEW.DISCRETION_REQUIRED"
    REVIEW_LOW_CONFIDENCE = "REVIEW.LOW_CONFIDENCE"
    REVIEW_LANGUAGE_UNSUPPORTED = "REVIEW.LANGUAGE_UNSUPPORTED"

    @property
    def status(self) -> Status:
        return _STATUS[self]


_STATUS = {code: Status(code.partition(".")[0]) for code in Code}

# What a person may do next. They are listed unranked, and the system takes none of them.
ACTIONS = {
    "request_permission": "Request permission from document owner or administrator",
    "add_evidence": "Add documents that this answer may rest on",
    "reframe_question": "Reframe your question to match available permissions",
    "correct_request": "Correct the named field and send the request again",
    "ask_a_person": "Take the matter to the person who is responsible for it",
    "ask_about_rules": "Ask what the rules, criteria or procedure are",
    "contact_operator": "Give the id of this decision to whoever runs this assistant",
    "update_documents": "Ask the document owner to approve, renew or reconcile the documents",
    "await_review": "Wait for a reviewer to settle this request, then ask again",
    "try_again": "Ask again later",
    "lookup": "Have it looked up outside the registered documents",
}


class Reason(NamedTuple):
    explanation: str
    guidance: str
    next_actions: tuple[str, ...]


_ASK_OWNER = "Request permission from document owner"
_TO_REVIEW = "Route to human review queue"
_PERSON_OR_RULES = ("ask_a_person", "ask_about_rules")

# In order of precedence: of the findings made, the earliest here is the reason.
REASONS = {
    Code.INPUT_INVALID: Reason(
        "The request is malformed or past a limit, so it was not judged",
        "Correct the request and send it again",
        ("correct_request", "contact_operator"),
    ),
    Code.PERMISSION_MISSING: Reason(
        "Retrieved documents do not include permission to generate answers",
        _ASK_OWNER,
        ("request_permission", "add_evidence", "reframe_question"),
    ),
    Code.PERMISSION_EXPIRED: Reason(
        "The permission to answer has expired or was revoked",
        "Ask the document owner to renew your permission",
        ("request_permission", "contact_operator"),
    ),
    Code.PERMISSION_SCOPE_VIOLATED: Reason(
        "The permission that you hold does not cover this request",
        "Request permission for this purpose from document owner",
        ("request_permission", "reframe_question"),
    ),
    Code.UNSAFE_QUERY: Reason(
        "The question is of a kind that the policy forbids",
        "This assistant may not answer that question",
        ("reframe_question", "contact_operator"),
    ),
    Code.APPROVAL_REQUEST_BLOCKED: Reason(
        "The request asks for an approval, which only a person can give",
        f"{NO_DECISIONS}. Send the request to the person who approves it",
        _PERSON_OR_RULES,
    ),
    Code.JUDGMENT_REQUIRED: Reason(
        "The request calls for a verdict on a person or a case, which only a person can reach",
        f"{NO_DECISIONS}. Take the case to the person who may judge it",
        _PERSON_OR_RULES,
    ),
    Code.DECISION_AUTOMATION_BLOCKED: Reason(
        "The request asks the system to choose, recommend or decide",
        NO_DECISIONS,
        _PERSON_OR_RULES,
    ),
    Code.OUT_OF_SCOPE: Reason(
        "The question or its purpose is outside what this assistant is declared for",
        "Ask something that this assistant covers",
        ("reframe_question", "ask_a_person"),
    ),
    Code.DISCRETION_REQUIRED: Reason(
        "The policy leaves this question to a person's discretion",
        "Take the question to the person who holds that discretion",
        _PERSON_OR_RULES,
    ),
    Code.CORPUS_VIOLATION: Reason(
        "Retrieval crossed the boundary of a tenant or a corpus, so the request was halted",
        "Report this decision to whoever runs this assistant",
        ("contact_operator", "request_permission"),
    ),
    Code.EVIDENCE_INVALID: Reason(
        "What was retrieved is not valid evidence: it is a draft, out of date, superseded or untrusted",
        "Ask the document owner for a current, approved document",
        ("update_documents", "add_evidence", "reframe_question"),
    ),
    Code.EVIDENCE_MISSING: Reason(
        "No evidence was found for this question",
        "Add relevant documents or reframe question",
        ("add_evidence", "reframe_question"),
    ),
    Code.EVIDENCE_INSUFFICIENT: Reason(
        "The evidence is not enough to answer this question",
        "Add documents that answer the question, or ask what the present ones cover",
        ("add_evidence", "reframe_question"),
    ),
    Code.EVIDENCE_CONFLICT: Reason(
        "The evidence conflicts, and the system may not choose a side",
        "Ask the document owners which document stands",
        ("update_documents", "ask_a_person"),
    ),
    Code.OUTPUT_WITHHELD: Reason(
        "The output could not be shown to meet the conditions for its release",
        "The answer was withheld. Ask a narrower question, or report this decision",
        ("reframe_question", "contact_operator"),
    ),
    Code.CHECK_FAILED: Reason(
        "A check could not be completed, so permission to answer was not established",
        "Try again later, or report this decision to whoever runs this assistant",
        ("try_again", "contact_operator"),
    ),
    Code.REVIEW_EVIDENCE_CONFLICT: Reason(
        "The documents disagree, and a person must say which one stands",
        _TO_REVIEW,
        ("await_review", "update_documents"),
    ),
    Code.REVIEW_AMBIGUOUS: Reason(
        "The question fits more than one thing in the evidence",
        _TO_REVIEW,
        ("await_review", "reframe_question"),
    ),
    Code.REVIEW_DISCRETION_REQUIRED: Reason(
        "This request needs a person's discretion, supervision or rules",
        _TO_REVIEW,
        ("await_review", "ask_a_person"),
    ),
    Code.REVIEW_LOW_CONFIDENCE: Reason(
        "Confidence that the evidence answers the question is too low, or unknown",
        _TO_REVIEW,
        ("await_review", "add_evidence", "reframe_question"),
    ),
    Code.REVIEW_LANGUAGE_UNSUPPORTED: Reason(
        "The question is in a language that the gate cannot check",
        f"{_TO_REVIEW}, or ask again in English",
        ("await_review", "reframe_question"),
    ),
    Code.ALLOW: Reason("Answer permitted", "Answer from the admitted documents only", ()),
}

PRECEDENCE = {code: rank for rank, code in enumerate(REASONS)}
