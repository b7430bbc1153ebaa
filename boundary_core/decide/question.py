"""Step 3: the question and its purpose."""

from functools import partial

from boundary_core.calls.hooks import BadReply, ask
from boundary_core.calls.steps import Hook, Steps
from boundary_core.decide.case import Case
from boundary_core.decide.measuring import check_host_graders, measure
from boundary_core.decide.rulebook import Rulebook
from boundary_core.decide.rules.question import FLAGGED, of_scope
from boundary_core.findings import Finding, add, disclosed_finding, stops
from boundary_core.graders.conversation import Intent, intent_of
from boundary_core.graders.selection import DECISIONS, SCOPE
from boundary_core.reasons import Code
from boundary_core.request import Request, question_fault
from boundary_core.text.replies import question_in, reply_text

_RESTYLE = Intent.RESTYLE


def check_question(book: Rulebook, case: Case) -> Steps[None]:
    """A follow-up is judged twice: as it was typed, and as the question that it stands for."""
    request, findings = case.request, case.findings
    case.detected = request.is_decision_request
    if request.is_decision_request:
        findings.append(FLAGGED)
    elif request.is_decision_request is None and DECISIONS not in book.hooks.graders:
        cause = "`is_decision_request` is required, since the policy says `decisions: host`."
        findings.append(disclosed_finding(Code.INPUT_INVALID, "request", cause))
    add(findings, book.questions.of_purpose(request.purpose))

    if case.revision >= 2:
        case.intent = case.intent or _intent_of(request)
        if small_talk := book.questions.of_small_talk(request.query, case.intent):
            # It is stopped, and asks nothing that a grader could measure.
            findings += (*book.questions.of_wording(request.query), small_talk)
            return

    yield from _check_wording(book, case, request.query)
    if case.intent == _RESTYLE:
        case.rewritten = request.earlier_question
    elif isinstance(request.rewrite, str):
        case.rewritten = request.rewrite
    elif request.rewrite and not findings:  # Rewriting calls a model, which even a REVIEW forbids.
        case.rewritten = yield from ask(
            Hook("rewrite", request.rewrite), partial(_read_rewritten, case), request.query
        )
    if case.rewritten and case.rewritten != request.query:
        yield from _check_wording(book, case, case.rewritten)
    # A follow-up that was never rewritten says too little for its scope to be measured.
    scope = book.questions.scope
    if scope and not stops(findings) and (case.rewritten or not request.rewrite):
        add(findings, of_scope(scope, (yield from measure(book, case, SCOPE, case.question))))


def _intent_of(request: Request) -> Intent:
    intent = intent_of(request.query)
    return Intent.QUESTION if intent is _RESTYLE and not request.earlier_question else intent


def _check_wording(book: Rulebook, case: Case, text: str) -> Steps[None]:
    findings = case.findings
    worded = book.questions.of_wording(text)
    add(worded, book.questions.of_small_talk(text))
    if _needs_detector(book, case, worded):
        measured = yield from measure(book, case, DECISIONS, text)
        case.detected = case.detected or book.questions.is_decision_request(measured)
        add(findings, book.questions.of_detection(measured))
    findings += worded
    if book.policy.graders:
        yield from check_host_graders(book, case, findings, "question", text)


def _needs_detector(book: Rulebook, case: Case, worded: list[Finding]) -> bool:
    detector = book.hooks.graders.get(DECISIONS)
    if not detector or case.request.is_decision_request:
        return False
    # A restyling is a few known words, in any language, and asks for no decision. The earlier question may.
    if case.intent == _RESTYLE and case.rewritten is None:
        return False
    # The judge is a language model, and none is called once a STOP is certain.
    if book.questions.uses_judge and stops(case.findings + worded):
        return False
    # A costly detector is skipped only where its finding could not be the reason.
    return detector.instant or case.permission == "granted"


def _read_rewritten(case: Case, reply: object) -> str:
    text = reply_text(reply)
    if text == case.request.query:
        return text
    only_thought = text == "" and not isinstance(reply, str)
    if not only_thought and (fault := question_fault(reply if text is None else text)):
        raise BadReply(f"the rewritten question {fault}")
    assert text is not None
    # A model that did nothing but think leaves the message to be judged, and searched for, as it was typed.
    return (question_in(text) or case.request.query) if case.revision >= 2 else text
