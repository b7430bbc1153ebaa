"""Step 1: the form and size of a request."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from numbers import Number
from typing import Any, Literal, TypedDict
from unicodedata import combining
from uuid import UUID

from pydantic import BaseModel

from boundary_core import limits
from boundary_core.errors import suggestion
from boundary_core.evidence import Evidence, ShownMetadata
from boundary_core.findings import quote
from boundary_core.moved import loads_older_pickles
from boundary_core.native import NotADocument, as_evidence
from boundary_core.principal import Principal

# Each is `Evidence`, a dict with its keys, or a framework's document, which the core has no type for.
Documents = Iterable[Evidence | Mapping[str, Any] | Any]
Retriever = Callable[[str], Documents | Awaitable[Documents]]
Rewriter = Callable[[str], object]  # returns a model's reply, as text or as its framework gives it
Supervision = Literal["OPEN", "CLOSED", "UNCERTAIN"]


class Options(TypedDict, total=False):
    """The keywords of `Gate.check` and its kin. They come from the host, never from the asker."""

    principal: Principal | None
    purpose: str
    permission_to_answer: bool | None
    is_decision_request: bool | None
    adapter_suggestion: str | None
    session_id: str | UUID | None
    rewrite: str | Rewriter | None  # a follow-up in standalone form, or the function that makes it
    earlier_question: str | None  # what the last answer was to, in case this message asks to restyle it
    confidence: float | None
    supervision: Supervision | None
    rules: Mapping[str, str] | None  # a person's rules for the response, by id
    accept_lookup: bool | None


@loads_older_pickles
@dataclass(frozen=True, slots=True)
class Request:
    """A request whose form has been checked."""

    query: str = ""
    principal: Principal | None = None
    purpose: str = "answer"
    permission_to_answer: bool | None = None
    is_decision_request: bool | None = None
    adapter_suggestion: str | None = None
    session_id: str | None = None
    rewrite: str | Rewriter | None = None
    confidence: float | None = None
    supervision: Supervision | None = None
    rules: Mapping[str, str] | None = None
    accept_lookup: bool | None = None
    earlier_question: str | None = None


class Malformed(Exception):
    """Names the field at fault. `private` adds what only the record may hold."""

    def __init__(self, message: str, private: str = "") -> None:
        super().__init__(message)
        self.private = private


def read_request(query: object, options: Mapping[str, Any]) -> tuple[Request, list[str]]:
    """Return the well-formed part of a request, for its record, and what is wrong with the rest."""
    fields: dict[str, Any] = {}
    faults = []
    if fault := question_fault(query):
        faults.append(f"`query` {fault}.")
    else:
        fields["query"] = query
    for key, given in options.items():
        value: Any = str(given) if key == "session_id" and isinstance(given, UUID) else given
        if key not in _FORMS:
            faults.append(f"{quote(key)} is not a keyword of a request.{suggestion(key, _FORMS)}")
        elif value is not None or key == "purpose":
            fits, form = _FORMS[key]
            if fits(value):
                fields[key] = dict(value) if key == "rules" else value
            else:
                faults.append(f"`{key}` must be {form}, not {quote(value)}.")
    return Request(**fields), faults


def question_fault(query: object) -> str | None:
    if not isinstance(query, str):
        return f"must be text, not {type(query).__name__}"
    if len(query) > limits.QUESTION_CHARACTERS:
        return f"is longer than {limits.QUESTION_CHARACTERS:,} characters"
    # Normalising a long run of accents takes quadratic time.
    if not query.isascii() and b"\1" * limits.COMBINING_MARKS in bytes(map(bool, map(combining, query))):
        return f"stacks {limits.COMBINING_MARKS} accents or more on one letter"
    return "is blank" if not query or query.isspace() else None


def _is_name(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) <= limits.NAME_CHARACTERS


def _is_rules(value: object) -> bool:
    return (
        isinstance(value, Mapping)
        and all(_is_name(name) and not question_fault(text) for name, text in value.items())
        and sum(map(len, value.values())) <= limits.DOCUMENT_CHARACTERS
    )


_NAME = (_is_name, f"text of 1 to {limits.NAME_CHARACTERS:,} characters")
_FLAG = (lambda value: value is True or value is False, "True or False")
_FORMS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "principal": (lambda value: isinstance(value, Principal), "a Principal"),
    "purpose": _NAME,
    "permission_to_answer": _FLAG,
    "is_decision_request": _FLAG,
    "adapter_suggestion": _NAME,
    "session_id": _NAME,
    "rewrite": (lambda value: callable(value) or not question_fault(value), "a question or a function"),
    "earlier_question": (lambda value: not question_fault(value), "a question"),
    "confidence": (
        lambda value: isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 1,
        "a number from 0 to 1",
    ),
    "supervision": (
        lambda value: isinstance(value, str) and value in ("OPEN", "CLOSED", "UNCERTAIN"),
        "OPEN, CLOSED or UNCERTAIN",
    ),
    "rules": (_is_rules, "a mapping from a rule's id to its text"),
    "accept_lookup": _FLAG,
}

_DOCUMENT_KEYS = frozenset(("id", "text", "metadata", "score"))
_SCALARS = frozenset((int, float, bool, type(None), date, datetime))
_LISTS = (list, tuple, set, frozenset)
# The common type comes first, as an abstract one is slow to test.
_MAPPINGS = (dict, Mapping)
_NOT_LISTS = (str, bytes, Mapping, BaseModel)  # A framework's single document is iterable, by its fields.
_SCORES = (float, str, Number)


def read_documents(docs: Any) -> list[Evidence]:
    """Return the documents as `Evidence`, or raise `Malformed`. Stops reading at the first limit."""
    if type(docs) is not list and (isinstance(docs, _NOT_LISTS) or not isinstance(docs, Iterable)):
        raise Malformed(f"`docs` must be a list of documents, not {type(docs).__name__}.")
    documents: list[Evidence] = []
    characters, room = 0, limits.METADATA_VALUES
    for given in docs:
        try:
            document = _from_mapping(given) if type(given) is dict else _from_object(given)
            if type(metadata := document.metadata) is not dict:
                document = _with_whole_metadata(document)
                metadata = document.metadata
            text, name, score = document.text, document.id, document.score
            if not isinstance(text, str):
                raise Malformed(f"`text` must be text, not {type(text).__name__}")
            if (length := len(text)) > limits.DOCUMENT_CHARACTERS:
                raise Malformed(f"`text` is longer than {limits.DOCUMENT_CHARACTERS:,} characters")
            if not isinstance(name, str) or len(name) > limits.NAME_CHARACTERS:
                raise Malformed(f"`id` must be {_NAME[1]}", f"It is {quote(name)}.")
            if score is not None and (isinstance(score, bool) or not isinstance(score, _SCORES)):
                raise Malformed(f"`score` must be a number, not {type(score).__name__}")
            room -= _size(metadata.values(), room, 1)
        except Malformed as fault:
            # The position stays in the record: it would tell the asker how much was retrieved.
            raise Malformed(
                f"In `docs`, {fault}.", f"Document {len(documents) + 1}. {fault.private}"
            ) from None
        documents.append(document)
        characters += length
        if room < 0:
            raise Malformed(f"The `metadata` in `docs` holds more than {limits.METADATA_VALUES:,} values.")
        if len(documents) > limits.DOCUMENTS:
            raise Malformed(f"`docs` holds more than {limits.DOCUMENTS:,} documents.")
        if characters > limits.REQUEST_CHARACTERS:
            raise Malformed(f"`docs` holds more than {limits.REQUEST_CHARACTERS:,} characters.")
    return documents


def _from_mapping(given: Mapping[str, Any]) -> Evidence:
    try:
        return Evidence(**given)
    except TypeError:
        key = next((key for key in given if key not in _DOCUMENT_KEYS), "text")
        problem = "is missing" if key == "text" else "is not one of the keys id, text, metadata and score"
        raise Malformed(f"{quote(key)} {problem}") from None


def _from_object(given: Any) -> Evidence:
    if isinstance(given, Mapping):
        return _from_mapping(given)
    if isinstance(given, Evidence):
        return given.original
    try:
        return as_evidence(given)
    except NotADocument as fault:
        raise Malformed(str(fault)) from None


def _with_whole_metadata(document: Evidence) -> Evidence:
    metadata = document.metadata
    if not isinstance(metadata, Mapping):
        raise Malformed(f"`metadata` must be a mapping, not {type(metadata).__name__}")
    if type(metadata) is not ShownMetadata:
        return document
    # Judged on what it shows, it would pass a deny list or an optional expiry that it no longer has.
    if metadata.whole is None:
        raise Malformed("a document was stored without its hidden metadata. Store its `original` instead")
    whole = {**metadata, **metadata.whole}
    return Evidence(id=document.id, text=document.text, metadata=whole, score=document.score)


def _size(values: Collection[Any], room: int, depth: int) -> int:
    """Count metadata in values, until there is no `room`. The depth limit also ends a cycle."""
    if depth > limits.METADATA_DEPTH:
        raise Malformed(f"`metadata` is nested more than {limits.METADATA_DEPTH} deep")
    size, characters = len(values), 0
    for value in values:
        if type(value) is str:
            characters += len(value)
        elif size > room:
            break
        elif isinstance(value, _LISTS):
            size += _size(value, room - size, depth + 1)
        elif type(value) not in _SCALARS and isinstance(value, _MAPPINGS):
            size += _size(value.values(), room - size, depth + 1)
    return size + characters // limits.CHARACTERS_IN_A_VALUE
