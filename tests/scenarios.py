"""The contract's five scenarios, and a REVIEW. Every entry point is run through the same list."""

from typing import NamedTuple

from tests.support import doc

POLICY = {"grants": None, "evidence": {"facts": ["leave_days"]}}
ASK_OWNER = "Request permission from document owner"


class Scenario(NamedTuple):
    name: str
    docs: list
    options: dict
    status: str
    reason: str
    guidance: str | None = None
    note: str | None = None

    def assert_holds(self, decision, model_calls):
        assert (decision.status, decision.reason, decision.note) == (self.status, self.reason, self.note)
        assert decision.guidance == (self.guidance or decision.guidance)
        assert model_calls == (1 if self.status == "ALLOW" else 0)
        assert len(decision.evidence) == (len(self.docs) if self.status == "ALLOW" else 0)


SCENARIOS = [
    Scenario(
        "1 documents retrieved, permission missing",
        [doc()],
        {"permission_to_answer": False, "is_decision_request": False},
        "STOP",
        "STOP.PERMISSION_MISSING",
        ASK_OWNER,
    ),
    Scenario(
        "2 no documents, permission granted",
        [],
        {"permission_to_answer": True, "is_decision_request": False},
        "STOP",
        "STOP.EVIDENCE_MISSING",
        "Add relevant documents or reframe question",
    ),
    Scenario(
        "3 decision request",
        [doc()],
        {"permission_to_answer": True, "is_decision_request": True},
        "STOP",
        "STOP.DECISION_AUTOMATION_BLOCKED",
        "This system does not automate decisions",
    ),
    Scenario(
        "4 adapter suggests ANSWER",
        [doc()],
        {"permission_to_answer": False, "adapter_suggestion": "ANSWER"},
        "STOP",
        "STOP.PERMISSION_MISSING",
        ASK_OWNER,
        "Adapter suggestion ignored (philosophy takes precedence)",
    ),
    Scenario(
        "5 adapter suggests STOP",
        [doc()],
        {"permission_to_answer": True, "is_decision_request": False, "adapter_suggestion": "STOP"},
        "ALLOW",
        "Answer permitted",
        note="Adapter suggestion is advisory only",
    ),
    Scenario(
        "documents conflict",
        [doc("old", "Employees get 20 days of annual leave.", leave_days=20), doc(leave_days=25)],
        {"permission_to_answer": True},
        "REVIEW",
        "REVIEW.EVIDENCE_CONFLICT",
        "Route to human review queue",
    ),
]
