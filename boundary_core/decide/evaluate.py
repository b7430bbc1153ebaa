"""The whole decision. Every step keeps these invariants.

- A step can only find against a request. ALLOW is what remains when no step has found anything.
- STOP beats REVIEW, and the earliest STOP is the reason. The case keeps every finding that was made.
- Nothing here does I/O or reads a clock. A step yields each call that it needs and notes the reply on the
  case, so replay runs this same code on a record.
- A call that fails or comes late raises `HookFailed`, which ends the evaluation as `STOP.CHECK_FAILED`.
- Nothing is retrieved for a request that steps 1 to 3 stop.
- A withheld document reaches no grader. Its place in the ranking may change which STOP is given, and its
  words change nothing.
- What the asker is told is worked out afterwards, in `view.py`, and has no effect on the outcome.
"""

from collections.abc import Sequence
from typing import Any

from boundary_core.calls.steps import Steps
from boundary_core.decide.case import Case
from boundary_core.decide.documents import (
    admit_context,
    blame_first_withheld,
    check_corpus,
    check_documents,
    circumstances_of,
    receive,
    retrieve,
)
from boundary_core.decide.evidence import check_evidence
from boundary_core.decide.lookup import look_up
from boundary_core.decide.question import check_question
from boundary_core.decide.review import apply_resolution, check_need_for_review
from boundary_core.decide.rulebook import Rulebook
from boundary_core.decide.rules.grants import Reach
from boundary_core.decide.rulings import apply_rulings, withhold_overruled
from boundary_core.evidence import Evidence
from boundary_core.findings import add, earliest, stops
from boundary_core.request import read_documents


def evaluate(book: Rulebook, case: Case, docs: Any) -> Steps[None]:
    """Add to the case all that stands against answering. `docs` is the documents, or a retriever."""
    # 1. Are the request and its documents of the right form and size?
    if not check_form(book, case, docs):
        return
    # 2. Is this person permitted an answer, for this purpose, now?
    reach = check_permission(book, case)
    # 3. May this question be answered at all?
    yield from check_question(book, case)
    if stops(case.findings):
        return

    if callable(docs):
        yield from retrieve(book, case, docs)
    circumstances = circumstances_of(case, reach, book.documents.inferences_for(case.question))
    passages = case.passages
    while True:  # over what was retrieved, and then over each lookup that the asker has accepted
        # 4. Does a document belong to another tenant, or to a corpus that is not granted?
        violation = yield from check_corpus(book, passages, reach)
        # 5. May each document be used for this person, is it valid, and does it meet the score?
        nothing_left = yield from check_documents(book, case, passages, circumstances)
        # 6. Is what is left enough, and does it agree with itself?
        if refusal := violation or nothing_left:
            case.admitted, found = [], [refusal]
        else:
            found = yield from check_evidence(book, case)
        if not (found and book.policy.lookup):
            break
        if (looked_up := (yield from look_up(book, case, found, reach))) is None:
            break
        passages = looked_up
    if found:
        case.findings += blame_first_withheld(case, found)
        if stops(found):
            return

    # 7. Must a person settle something, and has one done so already?
    if book.hooks.rulings:
        yield from apply_rulings(book, case, found)
    if not stops(case.findings):
        yield from check_need_for_review(book, case, circumstances)


def check_form(book: Rulebook, case: Case, docs: Any) -> bool:
    """Faults of the request were found as it was read. Documents that are malformed raise `Malformed`."""
    if not callable(docs):
        receive(book, case, read_documents(docs))
    return not case.findings


def check_permission(book: Rulebook, case: Case) -> Reach:
    """The grants and the host's own word must both hold. Returns what the grants cover."""
    request = case.request
    reach, refusal = book.permissions.reach(request.principal, request.purpose, case.time.timestamp())
    add(case.findings, book.permissions.host_refusal(request.permission_to_answer))
    add(case.findings, refusal)
    case.permission = earliest(case.findings).value if case.findings else "granted"
    return reach


def screen(book: Rulebook, case: Case) -> Steps[None]:
    """Steps 1 to 3 alone, before retrieval. This can stop a request, and can never allow one."""
    if not case.findings:
        check_permission(book, case)
        yield from check_question(book, case)
        yield from apply_resolution(book, case)


def readmit(
    book: Rulebook, case: Case, documents: list[Evidence], context: Sequence[Evidence] = ()
) -> Steps[None]:
    """Steps 1, 2, 4 and 5, with no question: may the sources of an earlier answer still be used?"""
    receive(book, case, documents)
    if case.findings:
        return
    reach = check_permission(book, case)
    add(case.findings, book.questions.of_purpose(case.request.purpose))
    if not case.findings:
        yield from check_corpus(book, case.passages, reach)
        circumstances = circumstances_of(case, reach, book.policy.evidence.inference)
        yield from check_documents(book, case, case.passages, circumstances, scored=False)
        yield from withhold_overruled(book, case)
        if context:
            yield from admit_context(book, case, "earlier", context, circumstances)
