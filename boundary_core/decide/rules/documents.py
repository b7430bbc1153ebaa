"""Steps 4 and 5: may each document be used for this person, is it valid, does it meet the score."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from boundary_core.decide.case import REVISION, Objection, Passage
from boundary_core.decide.rules.denied import denial
from boundary_core.decide.rules.fields import (
    Circumstances,
    ValueTest,
    metadata_rules,
    read_basis,
    register_rules,
    score_test,
)
from boundary_core.decide.rules.grants import Reach
from boundary_core.evidence import showing
from boundary_core.findings import Finding, Kind, disclosed_finding
from boundary_core.metadata.errors import Unreadable
from boundary_core.metadata.fields import is_blank
from boundary_core.metadata.names import canonical, read_name, read_names
from boundary_core.metadata.presets import AZURE_SCORE
from boundary_core.metadata.scalars import read_word
from boundary_core.metadata.sharing import ASSEMBLED, Sharing
from boundary_core.metadata.versions import Version, comparable, read_version
from boundary_core.policy import Policy
from boundary_core.policy.documents import listed_fields, secret_fields
from boundary_core.reasons import PRECEDENCE, Code
from boundary_core.text.phrases import PhraseSet

_NO_INFERENCES: frozenset[str] = frozenset()
_MISSING = "is missing"
_ASSEMBLED = "the retriever made its text from several documents, which no one document's metadata covers"
_FORBIDDEN, _INVALID = Code.PERMISSION_MISSING, Code.EVIDENCE_INVALID
_CROSSED, _WEAK = Code.CORPUS_VIOLATION, Code.EVIDENCE_INSUFFICIENT
_PLAIN = {code: code.value for code in Code}  # as a record holds them


class DocumentRules:
    """Adds its objections to each passage. Every rule runs, so that the record holds every cause."""

    def __init__(self, policy: Policy) -> None:
        section = policy.documents
        # What each request needs is taken out here, since a policy's attributes are slow to read.
        self._source, self._version = section.source.field, section.version
        self._date_order = section.date_order
        self._tenant, self._corpus, self._basis = (
            rule.field if rule else "" for rule in (section.tenant, section.corpus, section.basis)
        )
        self._must_be_registered = bool(policy.registration and policy.registration.required)
        self._rules, self._register_rules = [*metadata_rules(policy)], [*register_rules(policy)]
        self._grades = frozenset(map(read_word, section.grade.levels if section.grade else ()))
        self._inferences = {
            name: PhraseSet(rule.questions) for name, rule in policy.evidence.inference.items()
        }
        self._lookup_corpora = {s.name: s.corpus for s in (policy.lookup.sources if policy.lookup else ())}
        bounds = policy.evidence.score
        self._score = (bounds.field, score_test(bounds)) if bounds else None
        self._everyone = frozenset(map(canonical, section.readers.everyone if section.readers else ()))
        self._reader_fields, self._deny_fields = listed_fields(section.readers), listed_fields(section.denied)
        self._reader_separator = section.readers.separator if section.readers else None
        self._deny_separator = section.denied.separator if section.denied else None
        lists = [field for field, _ in self._reader_fields + self._deny_fields]
        bounding = [field for field in (self._tenant, self._corpus) if field]
        tested = [rule.field for rule in self._rules]
        named = [*lists, *bounding, *tested, section.source.field, *policy.evidence.facts]
        named += [bounds.field] if bounds and bounds.field else []
        self.fields = (*dict.fromkeys(named), ASSEMBLED)
        secret, shown = secret_fields(section), section.shown
        # What identifies a document is left for prompts to cite.
        ruled = {*tested} - {section.source.field, section.version and section.version.of} | {*bounding}
        self._sharing = Sharing(secret | ruled - {*(shown or ())}, shown)
        self._for_reviewers = Sharing(secret, None if shown is None else (*shown, *named))

    def inferences_for(self, question: str) -> frozenset[str]:
        if not (rules := self._inferences):
            return _NO_INFERENCES
        return frozenset(name for name, phrases in rules.items() if not phrases or phrases.found_in(question))

    def shareable(self, metadata: Mapping[str, object]) -> dict[str, object]:
        return self._sharing.apply(metadata)

    def is_shareable(self, field: str) -> bool:
        return self._sharing.permits(field)

    def show(self, admitted: Iterable[Passage]) -> None:
        """Give each passage the form in which a model, a grader of the package and the asker see it."""
        sharing = self._sharing
        for passage in admitted:
            document = passage.evidence
            hides = sharing.hides_any(metadata := document.metadata)
            passage.shown = showing(document, sharing.apply(metadata)) if hides else document

    def for_reviewer(self, metadata: Mapping[str, object]) -> dict[str, object]:
        """Status, dates and versions stay, since a reviewer chooses by them."""
        return self._for_reviewers.apply(metadata)

    def source_of(self, passage: Passage) -> str | None:
        with suppress(Unreadable):
            return read_name(passage.fields.get(self._source))
        return None

    def corpora_of(self, admitted: Sequence[Passage]) -> list[str]:
        if not self._corpus:
            return []
        values = (
            self._lookup_corpora.get(p.lookup or "") or (p.entry and p.entry.corpus) or p.fields[self._corpus]
            for p in admitted
        )
        return sorted(set(map(read_name, values)))

    def basis_of(self, admitted: Sequence[Passage]) -> str:
        """What an answer rests on: a lookup, the inference rules that it needs, or explicit evidence."""
        if admitted[0].lookup:
            return f"lookup:{admitted[0].lookup}"
        if not self._inferences:
            return "explicit"
        values = [(p.entry and p.entry.basis) or p.fields.get(self._basis) for p in admitted]
        rules = {read_basis(value).partition(":")[2] for value in values if not is_blank(value)} - {""}
        return f"inferable:{','.join(sorted(rules))}" if rules else "explicit"

    def check_access(self, passages: Sequence[Passage], circumstances: Circumstances) -> None:
        self.check_bounds(passages, circumstances.reach)
        self.check_readers(passages, circumstances)

    def check_bounds(self, passages: Sequence[Passage], reach: Reach) -> list[Objection]:
        """Tenant and corpus. Returns the objections to documents that lie outside them."""
        if not (self._tenant or self._corpus):
            return []
        tenants = frozenset([reach.tenant]) if reach.tenant else None
        for passage in passages:
            if self._tenant:
                _confine(passage, "documents.tenant", self._tenant, None, tenants)
            if self._corpus:
                registered = passage.entry.corpus if passage.entry else None
                _confine(passage, "documents.corpus", self._corpus, registered, reach.corpora)
        return [o for passage in passages for o in passage.objections if o["code"] == _CROSSED]

    def check_readers(self, passages: Sequence[Passage], circumstances: Circumstances) -> None:
        """Deny lists, reader lists, and what the register holds."""
        if self._deny_fields:
            self._check_denied(passages, circumstances.reach)
        if self._reader_fields:
            self._check_readers(passages, circumstances.reach)
        for passage in passages:
            if passage.entry:
                self._check_entry(passage, circumstances)

    def check_validity(
        self, passages: Sequence[Passage], circumstances: Circumstances, *, indexed: bool
    ) -> None:
        """Context and lookups are not `indexed`. They are held only to the fields that they have."""
        for name, code, field, test, optional, outranked_by, is_absent in self._rules:
            may_be_absent = optional or not indexed
            for passage in passages:
                value = passage.fields.get(field)
                if entry := passage.entry:
                    if outranked_by and getattr(entry, outranked_by) is not None:
                        continue
                    if name == "documents.grade" and entry.status in self._grades:
                        value = entry.status
                if may_be_absent and is_absent(value):
                    continue
                try:
                    problem = _MISSING if value is None else test(value, circumstances)
                except Unreadable as error:
                    problem = str(error)
                if problem:
                    _withhold(passage, code, name, field, value, problem)
        must_be_registered = self._must_be_registered and indexed
        for passage in passages:
            if ASSEMBLED in passage.fields and passage.fields[ASSEMBLED] is not False:
                _withhold(passage, _INVALID, "documents.assembled", "", None, _ASSEMBLED)
            if must_be_registered and not passage.entry and (source := self.source_of(passage)):
                _withhold(passage, _INVALID, "register.required", self._source, source, "is not registered")
        if self._version:
            self._supersede(passages, self._version.field, self._version.of)

    def check_scores(
        self, passages: Iterable[Passage], circumstances: Circumstances, revision: int = REVISION
    ) -> None:
        if self._score:
            field, test = self._score
            # Azure's retriever puts the score in the metadata, and its vector stores put it beside it.
            may_be_beside = not field or (field == AZURE_SCORE and revision >= 2)
            for passage in passages:
                value = passage.fields.get(field) if field else None
                if value is None and may_be_beside:
                    value = passage.score
                if problem := _problem(test, value, circumstances):
                    _withhold(passage, _WEAK, "evidence.score", field or "score", value, problem)

    def _check_entry(self, passage: Passage, circumstances: Circumstances) -> None:
        for rule in self._register_rules:
            value = getattr(passage.entry, rule.field)
            if value is not None and (problem := _problem(rule.test, value, circumstances)):
                _withhold(passage, rule.code, rule.name, rule.field, value, problem)

    def _check_denied(self, passages: Sequence[Passage], reach: Reach) -> None:
        everyone, separator = self._everyone, self._deny_separator
        for field, kind in self._deny_fields:
            for passage in passages:
                value = passage.fields.get(field)
                if value is not None and (problem := denial(value, kind, reach, everyone, separator)):
                    _withhold(passage, _FORBIDDEN, "documents.denied", field, value, problem)

    def _check_readers(self, passages: Sequence[Passage], reach: Reach) -> None:
        held = [(field, getattr(reach, kind)) for field, kind in self._reader_fields]
        everyone, separator = self._everyone, self._reader_separator
        for passage in passages:
            admitted, listed, problem = False, None, "does not list this principal"
            for field, names in held:
                if (value := passage.fields.get(field)) is None:
                    continue
                try:
                    readers = read_names(value, separator)
                except Unreadable as error:
                    admitted, listed, problem = False, field, str(error)
                    break
                listed = listed or field
                if not readers.isdisjoint(names) or (everyone and not readers.isdisjoint(everyone)):
                    admitted = True
            if admitted:
                continue
            if listed:
                _withhold(passage, _FORBIDDEN, "documents.readers", listed, passage.fields[listed], problem)
            # The register's list, or a lookup source's, stands in where the metadata has none.
            elif not (passage.lookup or (passage.entry and passage.entry.readers is not None)):
                _withhold(passage, _FORBIDDEN, "documents.readers", held[0][0], None, _MISSING)

    def _supersede(self, passages: Sequence[Passage], field: str, of: str) -> None:
        """Readers and scores play no part: an old version must not stand because the new one is hidden."""
        families: dict[str, list[tuple[Version, Passage]]] = defaultdict(list)
        for passage in passages:
            if all(objection["code"] != _INVALID for objection in passage.objections):
                with suppress(Unreadable):  # Only an absent value, where the rule is optional, is skipped.
                    version = read_version(passage.fields.get(field), self._date_order)
                    families[read_name(passage.fields.get(of))].append((version, passage))
        for family in families.values():
            newest = max(version for version, _ in family)
            in_order = all(comparable(version, newest) for version, _ in family)
            problem = "is not the current version" if in_order else "cannot be ordered among its versions"
            for version, passage in family:
                if version != newest or not in_order:
                    _withhold(passage, _INVALID, "documents.version", field, passage.fields[field], problem)


def deny(passage: Passage, rule: str, problem: str) -> None:
    """Withhold on the word of something other than a field."""
    _withhold(passage, _FORBIDDEN, rule, "", None, problem)


def summary(objections: Iterable[Objection]) -> Finding:
    """The earliest objection, as the request's finding. It tells of no one document."""
    first = min(objections, key=lambda o: (PRECEDENCE[Code(o["code"])], o["rule"], o["field"], o["problem"]))
    cause = f"the field {first['field']!r} {first['problem']}" if first["field"] else first["problem"]
    return disclosed_finding(
        Code(first["code"]), first["rule"], f"Withheld by `{first['rule']}`: {cause}.", Kind.WITHHELD
    )


def _confine(
    passage: Passage, rule: str, field: str, registered: str | None, allowed: frozenset[str] | None
) -> None:
    value = registered or passage.fields.get(field)
    if value is None and passage.lookup:
        return
    code, problem = _FORBIDDEN, _MISSING
    if value is not None:
        try:
            name = read_name(value)
        except Unreadable as error:
            problem = str(error)
        else:
            if allowed is None:
                problem = "is set, and the principal has no tenant"
            elif name in allowed:
                return
            else:
                code, problem = _CROSSED, "lies outside what this principal is granted"
    _withhold(passage, code, rule, field, value, problem)


def _problem(test: ValueTest, value: object, circumstances: Circumstances) -> str | None:
    if value is None:
        return _MISSING
    try:
        return test(value, circumstances)
    except Unreadable as error:
        return str(error)


def _withhold(passage: Passage, code: Code, rule: str, field: str, value: object, problem: str) -> None:
    passage.objections += (
        {"code": _PLAIN[code], "rule": rule, "field": field, "value": value, "problem": problem},
    )
