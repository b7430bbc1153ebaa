"""Between LangChain's documents and the gate's."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from langchain_core.documents import Document

from boundary_adapters._documents import for_asker
from boundary_core import Decision, Evidence, Gate


class NotDocuments(TypeError):
    """The message names a type, never a value, so the asker may read it."""


class Passages(list[Document]):
    """Documents that a prompt's `{context}` shows as `[id] text`, not as a list of reprs."""

    def __str__(self) -> str:
        return "\n\n".join(f"[{document.id}] {document.page_content}" for document in self)


class View(NamedTuple):
    """A decision and its documents, without the fields that the policy keeps out of prompts."""

    decision: Decision
    documents: Passages
    reference: Passages


def view_of(gate: Gate, decision: Decision) -> View:
    shareable = for_asker(gate, decision)
    return View(shareable, _passages(shareable.evidence), _passages(shareable.context))


def read_documents(found: object) -> list[Evidence]:
    """Takes documents, or the pairs of document and score that a vector store returns."""
    if isinstance(found, str | bytes | Mapping | Document) or not isinstance(found, Iterable):
        raise NotDocuments(f"must be a list of Documents, not {type(found).__name__}")
    return [*map(_to_evidence, found)]


def _to_evidence(found: object) -> Evidence:
    document, score = found if isinstance(found, tuple) and len(found) == 2 else (found, None)
    if not isinstance(document, Document):
        raise NotDocuments(f"must hold only Documents, not {type(document).__name__}")
    return Evidence(id=document.id or "", text=document.page_content, metadata=document.metadata, score=score)


def _passages(evidence: Iterable[Evidence]) -> Passages:
    return Passages([Document(e.text, id=e.id, metadata=e.metadata) for e in evidence])
