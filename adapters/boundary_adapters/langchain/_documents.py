"""Between LangChain's documents and the gate's."""

from collections.abc import Iterable, Mapping
from typing import Any

from langchain_core.documents import Document

from boundary_adapters._documents import Retrieved
from boundary_core import Evidence, Gate

# What a retriever or a store's `similarity_search_with_score` returns.
Found = Document | tuple[Document, float]


class NotDocuments(TypeError):
    """The message names a type, never a value, so the asker may read it."""


class Passages(list[Document]):
    """Documents that a prompt's `{context}` shows as `[id] text`, not as a list of reprs."""

    def __str__(self) -> str:
        return "\n\n".join(f"[{document.id}] {document.page_content}" for document in self)


class Documents(Retrieved[Found]):
    def __init__(self, gate: Gate) -> None:
        super().__init__(gate, _to_evidence, _to_document)

    def read(self, found: Any) -> list[Evidence]:
        if isinstance(found, str | bytes | Mapping | Document) or not isinstance(found, Iterable):
            raise NotDocuments(f"must be a list of Documents, not {type(found).__name__}")
        return self.evidence(found)

    def passages(self, admitted: Iterable[Evidence]) -> Passages:
        return Passages(self.copies(admitted))  # type: ignore[arg-type]  # copies are never pairs


def _to_evidence(found: Found) -> Evidence:
    document, score = found if isinstance(found, tuple) and len(found) == 2 else (found, None)
    if not isinstance(document, Document):
        raise NotDocuments(f"must hold only Documents, not {type(document).__name__}")
    return Evidence(id=document.id or "", text=document.page_content, metadata=document.metadata, score=score)


def _to_document(evidence: Evidence, original: Found | None) -> Document:
    return Document(id=evidence.id, page_content=evidence.text, metadata=evidence.metadata)
