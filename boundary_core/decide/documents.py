"""Steps 4 and 5: which of the documents may be used."""

from collections.abc import Iterable
from functools import partial

from boundary_core.calls.hooks import as_is, ask, read_permits
from boundary_core.calls.steps import Hook, Steps
from boundary_core.decide.case import Case, Passage, as_retrieved, passages_of
from boundary_core.decide.evidence import NOTHING_FOUND
from boundary_core.decide.rulebook import Rulebook
from boundary_core.decide.rules.documents import deny, summary
from boundary_core.decide.rules.fields import Circumstances
from boundary_core.decide.rules.grants import Reach
from boundary_core.decide.rules.template import fields_of
from boundary_core.evidence import Evidence
from boundary_core.findings import Finding, earliest
from boundary_core.reasons import Code
from boundary_core.request import Retriever, read_documents

_CLOSED_OR_INVALID = (Code.PERMISSION_MISSING, Code.EVIDENCE_INVALID)


def retrieve(book: Rulebook, case: Case, retriever: Retriever) -> Steps[None]:
    receive(book, case, read_documents((yield from ask(Hook("retriever", retriever), as_is, case.question))))


def receive(book: Rulebook, case: Case, documents: list[Evidence]) -> None:
    case.retrieved = len(documents)
    case.passages = passages_for(book, case, documents)


def passages_for(
    book: Rulebook, case: Case, documents: list[Evidence], lookup: str | None = None
) -> list[Passage]:
    names = book.documents.fields
    if case.request.rules:
        names += tuple(fields_of(case.request.rules))
    return passages_of(documents, names, lookup)


def circumstances_of(case: Case, reach: Reach, inferences: Iterable[str]) -> Circumstances:
    return Circumstances(reach, case.request.purpose, case.time.timestamp(), frozenset(inferences))


def check_corpus(book: Rulebook, passages: list[Passage], reach: Reach) -> Steps[Finding | None]:
    """Step 4. One document from outside the bounds shows that retrieval is not confined, and stops all."""
    if book.hooks.register:  # The register may name a document's corpus, and step 5 reads it too.
        sources = [book.documents.source_of(passage) for passage in passages]
        if named := sorted({source for source in sources if source}):
            entries = yield from ask(book.hooks.register, as_is, named)
            for passage, source in zip(passages, sources, strict=True):
                passage.entry = entries.get(source)
    crossed = book.documents.check_bounds(passages, reach)
    return summary(crossed) if crossed else None


def check_documents(
    book: Rulebook, case: Case, passages: list[Passage], circumstances: Circumstances, *, scored: bool = True
) -> Steps[Finding | None]:
    """Step 5. Admits each document that no rule objects to. If none is left, returns the reason."""
    indexed = not (passages and passages[0].lookup)
    if indexed and scored:  # The policy's score is on the retriever's scale.
        book.documents.check_scores(passages, circumstances, case.revision)
    case.admitted = yield from admit(book, case, passages, circumstances, indexed=indexed)
    if case.admitted:
        return None
    return summary(o for passage in passages for o in passage.objections) if passages else NOTHING_FOUND


def admit(
    book: Rulebook, case: Case, passages: list[Passage], circumstances: Circumstances, *, indexed: bool
) -> Steps[list[Passage]]:
    """Every rule runs on every document, so that the record holds every cause."""
    rules = book.documents
    rules.check_readers(passages, circumstances)
    rules.check_validity(passages, circumstances, indexed=indexed)
    admitted = [passage for passage in passages if not passage.objections]
    if book.hooks.authorizer and admitted:
        read = partial(read_permits, count=len(admitted))
        permits = yield from ask(book.hooks.authorizer, read, case.request, as_retrieved(admitted))
        for passage, permit in zip(admitted, permits, strict=True):
            passage.authorized = permit
            if not permit:
                deny(passage, "authorizer", "it does not permit this principal")
        admitted = [passage for passage in admitted if passage.authorized]
    rules.show(admitted)
    return admitted


def admit_context(
    book: Rulebook, case: Case, source: str, documents: Iterable[Evidence], circumstances: Circumstances
) -> Steps[None]:
    """Reference text is held to the rules on access, and to the others where it has their fields."""
    case.context[source] = passages = passages_of(documents, book.documents.fields)
    yield from check_corpus(book, passages, circumstances.reach)
    yield from admit(book, case, passages, circumstances, indexed=False)


def blame_first_withheld(case: Case, found: list[Finding]) -> list[Finding]:
    """When the rest is not enough, the likely cause is that the retriever's best document was withheld."""
    if earliest(found) is not Code.EVIDENCE_INSUFFICIENT or case.looked_up or case.revision < 2:
        return found
    causes = [o for o in case.passages[0].objections if o["code"] in _CLOSED_OR_INVALID]
    return [summary(causes), *found] if causes else found
