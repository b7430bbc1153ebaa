"""One request while it is judged: all that was given, measured and found. The record is made from it."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypedDict

from boundary_core.calls.stored import Entry, Resolution, RulingTerms
from boundary_core.evidence import Evidence, text_digest
from boundary_core.findings import Finding
from boundary_core.graders.base import Measurement
from boundary_core.metadata.fields import read_field
from boundary_core.metadata.recordable import recordable
from boundary_core.request import Request

# Of the evaluation. It rises when the same inputs may get another outcome, so that replay can judge a
# record by the rules of its day. docs/compliance.md says what each revision changed.
REVISION = 2

_VISIBLE = re.compile(r"[^\s\x00\xad\u200b-\u200f\u2060\ufeff]")


class Objection(TypedDict):
    """Why one document is withheld. `problem` completes "the field ..." and never quotes the value."""

    code: str
    rule: str
    field: str
    value: object
    problem: str


@dataclass(slots=True)
class Passage:
    """A document, and the only parts of it that the rules may look at."""

    evidence: Evidence
    digest: str
    # JSON values, so that the rules judge exactly what the record keeps and replay reads.
    fields: dict[str, object]
    score: object
    objections: tuple[Objection, ...] = ()
    lookup: str | None = None  # the source that it was looked up in
    entry: Entry | None = None
    authorized: bool | None = None
    shown: Evidence | None = None  # with its shareable metadata alone; set once it is admitted
    overruled_by: str | None = None  # the standing ruling that withheld it

    @property
    def mark(self) -> str:
        """Names the passage to a reviewer's resolution. Ids may be shared, or change on re-indexing."""
        return text_digest(self.digest + json.dumps(self.fields, sort_keys=True))


def passages_of(
    documents: Iterable[Evidence], names: Sequence[str], lookup: str | None = None
) -> list[Passage]:
    """Blank documents count as not retrieved."""
    passages = []
    nested = "." in "".join(names)
    for document in documents:
        text, score = document.text, document.score
        if not text[:1].isalnum() and not _VISIBLE.search(text):
            continue
        metadata = _flattened(document.metadata, names) if nested else document.metadata
        fields: dict[str, object] = {}
        for name in names:
            if (value := metadata.get(name)) is not None:
                fields[name] = value if type(value) is str else recordable(value)
        recorded_score = None if score is None else recordable(score)
        passages.append(Passage(document, text_digest(text), fields, recorded_score, (), lookup))
    return passages


def _flattened(metadata: Mapping[str, Any], names: Sequence[str]) -> dict[str, object]:
    return {name: read_field(metadata, name) for name in names}


def as_retrieved(passages: Iterable[Passage]) -> tuple[Evidence, ...]:
    """For the host's own functions, which may read any metadata."""
    return tuple([passage.evidence for passage in passages])


def as_shown(passages: Iterable[Passage]) -> tuple[Evidence, ...]:
    return tuple([passage.shown for passage in passages if passage.shown])


@dataclass(slots=True)
class Case:
    id: str
    time: datetime
    request: Request
    findings: list[Finding]
    permission: str | None = None  # "granted", or the code of the refusal
    detected: bool | None = None  # whether this is a request for a decision
    intent: str | None = None  # "question", "greeting", "thanks", "goodbye" or "restyle"; replay sets it
    rewritten: str | None = None
    retrieved: int | None = None  # None until retrieval has run
    passages: list[Passage] = field(default_factory=list)
    admitted: list[Passage] = field(default_factory=list)
    context: dict[str, list[Passage]] = field(default_factory=dict)  # by source
    measurements: list[dict[str, Any]] = field(default_factory=list)
    confidence: float | None = None
    basis: str | None = None
    corpora: list[str] = field(default_factory=list)  # those of the admitted documents
    # Findings that a lookup or a reviewer's choice went on from. They no longer decide, but are kept.
    earlier: list[Finding] = field(default_factory=list)
    looked_up: list[str] = field(default_factory=list)
    offer_lookup: bool = False
    resolution: Resolution | None = None
    rulings: Sequence[RulingTerms] = ()  # those in force on the admitted passages
    revision: int = REVISION

    @property
    def question(self) -> str:
        """The wording that evidence is retrieved for and measured against."""
        return self.rewritten or self.request.query

    @property
    def supplied(self) -> list[Passage]:
        """The context that this principal may read."""
        return [passage for reply in self.context.values() for passage in reply if not passage.objections]

    @property
    def overruled(self) -> list[Passage]:
        return [passage for passage in self.passages if passage.overruled_by] if self.rulings else []

    @property
    def review_key(self) -> str:
        request, who = self.request, self.request.principal
        person: object = request.session_id, who and who.to_dict()
        if who and (who.id or who.email):
            person = who.id, who.email, who.tenant, who.agent
        # A ruling made since must not part a request from the way in which it was settled.
        marks = sorted({passage.mark for passage in self.admitted + self.overruled})
        asked = [request.query] if self.question == request.query else [request.query, self.question]
        # A reply may rest on context, so it must not outlast the right to read that. The context's text is
        # left out: a source whose words change from call to call would keep any review from being settled.
        closed = sorted({p.evidence.id for reply in self.context.values() for p in reply if p.objections})
        return text_digest(json.dumps([person, request.purpose, *asked, marks, *closed]))

    def note_measurement(
        self, key: str, text: str, passages: Sequence[Passage], measured: Measurement
    ) -> None:
        self.measurements.append(
            {
                "grader": key,
                "of": "query" if text == self.request.query else "rewritten",
                "documents": [passage.digest for passage in passages],
                "score": measured.score,
                "label": measured.label,
                "detail": measured.detail,
                "spans": [span._asdict() for span in measured.spans],
            }
        )
