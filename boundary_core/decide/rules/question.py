"""Step 3: the question and its purpose."""

from boundary_core.findings import Finding, Kind, disclosed_finding, quote
from boundary_core.graders.base import Measurement
from boundary_core.graders.conversation import Intent
from boundary_core.policy import Policy
from boundary_core.policy.question import Greeting, Scope
from boundary_core.reasons import Code
from boundary_core.text.phrases import PhraseSet

FLAGGED = disclosed_finding(
    Code.DECISION_AUTOMATION_BLOCKED,
    "is_decision_request",
    "The application marked this as a request for a decision.",
)
_BY_KIND = {"approval": Code.APPROVAL_REQUEST_BLOCKED, "judgment": Code.JUDGMENT_REQUIRED}
_SMALL_TALK: dict[str | None, str] = {
    Intent.GREETING: "The message is a greeting.",
    Intent.THANKS: "The message gives thanks.",
    Intent.GOODBYE: "The message is a goodbye.",
}
_NO_GREETING = Greeting.model_construct()


class QuestionRules:
    def __init__(self, policy: Policy) -> None:
        self._rules = rules = policy.question
        self._purposes, self._refused = policy.purposes, policy.refused_purposes
        self.scope, self.uses_judge = rules.scope, rules.decisions.uses_judge
        self._threshold = rules.decisions.threshold
        self._unsafe = PhraseSet(rules.unsafe) if rules.unsafe else None
        self._discretion = PhraseSet(rules.discretion) if rules.discretion else None
        greeting = rules.greeting or _NO_GREETING
        self._greetings = PhraseSet(greeting.phrases) if greeting.phrases else None
        self._small_talk = _SMALL_TALK if greeting.builtin else {}

    def of_purpose(self, purpose: str) -> Finding | None:
        if purpose in self._refused:
            cause = f"The purpose {quote(purpose)} is refused: {self._refused[purpose].rstrip('.')}."
        elif self._purposes is not None and purpose not in self._purposes:
            cause = f"The purpose {quote(purpose)} is not declared."
        else:
            return None
        if self._purposes is not None:
            cause += f" Available: {', '.join(self._purposes) or 'none'}."
        return disclosed_finding(Code.OUT_OF_SCOPE, "purposes", cause)

    def of_wording(self, text: str) -> list[Finding]:
        found = []
        # The asker is not told the phrase, which would be a guide to getting round it.
        if self._unsafe and (phrase := self._unsafe.found_in(text)):
            found.append(_holding(phrase, Code.UNSAFE_QUERY, "question.unsafe"))
        if self._discretion and (phrase := self._discretion.found_in(text)):
            stop = self._rules.on_discretion == "stop"
            code = Code.DISCRETION_REQUIRED if stop else Code.REVIEW_DISCRETION_REQUIRED
            found.append(_holding(phrase, code, "question.discretion"))
        return found

    def of_small_talk(self, text: str, intent: str | None = None) -> Finding | None:
        listed = self._greetings and self._greetings.is_all_of(text)
        detail = _SMALL_TALK[Intent.GREETING] if listed else self._small_talk.get(intent)
        return Finding(Code.OUT_OF_SCOPE, detail, "", "question.greeting", Kind.GREETING) if detail else None

    def is_decision_request(self, measured: Measurement) -> bool:
        return measured.score >= self._threshold and measured.label != "unreadable"

    def of_detection(self, measured: Measurement) -> Finding | None:
        if self.is_decision_request(measured):
            code = _BY_KIND.get(measured.label or "", Code.DECISION_AUTOMATION_BLOCKED)
            return disclosed_finding(code, "question.decisions", measured.detail)
        if measured.label != "unreadable":
            return None
        stop = self._rules.on_unsupported_language == "stop"
        hint = "The gate cannot tell whether a question in this language asks for a decision. Ask in English"
        if self._rules.decisions.use == "builtin":
            hint += ", or have the policy set `question.decisions: model`"
        code = Code.OUT_OF_SCOPE if stop else Code.REVIEW_LANGUAGE_UNSUPPORTED
        return Finding(code, measured.detail, f"{hint}.", "question.on_unsupported_language")


def _holding(phrase: str, code: Code, rule: str) -> Finding:
    return Finding(code, f"The question holds {phrase!r}.", rule=rule)


def reply_to_small_talk(policy: Policy, text: str, intent: str | None) -> str:
    greeting = policy.question.greeting or _NO_GREETING
    if not PhraseSet(greeting.phrases or ()).is_all_of(text):
        if intent == Intent.THANKS:
            return greeting.thanks or "Glad to help. Ask whenever you have another question."
        if intent == Intent.GOODBYE:
            return greeting.goodbye or "Goodbye."
    return greeting.reply or "Hello. What would you like to know?"


def of_scope(scope: Scope, measured: Measurement) -> Finding | None:
    if measured.score >= scope.threshold:
        return None
    detail = f"Scope is {measured.score:.2f}, below {scope.threshold:g}. {measured.detail}".strip()
    return Finding(Code.OUT_OF_SCOPE, detail, "It is unlike the questions in scope.", "question.scope")
