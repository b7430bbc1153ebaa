"""What a policy's rules would make of a sample of documents, and which field is at fault."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from boundary_core.decide.case import Passage, passages_of
from boundary_core.decide.rules.documents import DocumentRules
from boundary_core.decide.rules.fields import Circumstances
from boundary_core.decide.rules.grants import Permissions, Reach
from boundary_core.evaluation.doctor.leaks import names_in, on_deny_lists, on_derived_metadata
from boundary_core.evaluation.doctor.proposal import fields_in, near_misses, rules_suggested_by
from boundary_core.evidence import Evidence
from boundary_core.findings import quote
from boundary_core.metadata.errors import Unreadable
from boundary_core.metadata.names import canonical, read_name
from boundary_core.metadata.presets import PRESETS
from boundary_core.policy import Policy
from boundary_core.policy.documents import listed_fields
from boundary_core.principal import Principal

if TYPE_CHECKING:
    from boundary_core.store import Store

_EXAMPLES = 3


@dataclass(frozen=True, slots=True)
class Cause:
    """One reason for which documents are withheld. A document may have several."""

    rule: str
    field: str
    problem: str
    count: int
    examples: list[str]  # the commonest values
    documents: list[str]
    near_misses: list[str]


@dataclass(frozen=True, slots=True)
class Diagnosis:
    documents: int
    admitted: int
    withheld: int
    blank: int
    causes: list[Cause]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def diagnose(
    policy: Policy,
    documents: Sequence[Evidence],
    now: float,
    principal: Principal | None = None,
    purpose: str = "answer",
    register: "Store | None" = None,
) -> Diagnosis:
    """Apply the gate's own document rules. With no principal, each is put to its likeliest reader."""
    rules, notes = DocumentRules(policy), []
    passages = passages_of(documents, rules.fields)
    reach, refusal = Permissions(policy).reach(principal, purpose, now)
    circumstances = Circumstances(reach, purpose, now, frozenset(policy.evidence.inference))
    if register:
        sources = [rules.source_of(passage) for passage in passages]
        entries = register.register.entries(sorted({source for source in sources if source}))
        for passage, source in zip(passages, sources, strict=True):
            passage.entry = entries.get(source or "")
    elif policy.registration:
        notes.append("The register was not read. Name its database with --store URL.")
    if principal and refusal:
        notes.append(f"This principal gets {refusal.code} before any document is looked at. {refusal.detail}")
    bounds = policy.evidence.score
    scored = bool(bounds and (bounds.field or any(passage.score is not None for passage in passages)))
    if bounds and not scored:
        notes.append("The sample has no scores, so `evidence.score` was left out. At the gate it needs them.")
    granted = frozenset(canonical(corpus) for grant in policy.grants or () for corpus in grant.corpora or ())
    for passage in passages:
        reader = reach if principal else _likeliest_reader(policy, passage, replace(reach, corpora=granted))
        rules.check_access([passage], replace(circumstances, reach=reader))
    rules.check_validity(passages, circumstances, indexed=True)
    if scored:
        rules.check_scores(passages, circumstances)
    if not principal:
        _excuse_registered_readers(passages)
    present = fields_in(documents)
    spare = [name for name in present if name not in rules.fields]
    causes = _causes(passages, spare, bool(principal))
    notes += _unused_fields(policy, passages, spare, causes)
    notes += on_deny_lists(policy, passages, principal)
    notes += on_derived_metadata(policy, rules, documents)
    if (preset := policy.documents.preset) and any(cause.problem == "is missing" for cause in causes):
        notes.append(f"Of the preset {preset}: {PRESETS[preset].note}")
    withheld = sum(bool(passage.objections) for passage in passages)
    blank = len(documents) - len(passages)
    return Diagnosis(len(documents), len(passages) - withheld, withheld, blank, causes, notes)


def _likeliest_reader(policy: Policy, passage: Passage, reach: Reach) -> Reach:
    """Somebody who is all that the document asks for, so that only what fails for everyone is left."""
    section, tenant = policy.documents, None
    names = names_in(passage, section.readers)
    names = names - names_in(passage, section.denied) or names
    if section.tenant:
        with suppress(Unreadable):
            tenant = read_name(passage.fields.get(section.tenant.field))
    held = frozenset(names)
    return replace(reach, tenant=tenant, groups=held, users=held, roles=held)


def _excuse_registered_readers(passages: Sequence[Passage]) -> None:
    for passage in passages:
        if passage.entry and passage.entry.readers:
            kept = [o for o in passage.objections if (o["rule"], o["field"]) != ("register", "readers")]
            passage.objections = tuple(kept)


_FOR_NOBODY = {
    "does not list this principal": "lists nobody",
    "denies this principal": "denies every reader",
    "lies outside what this principal is granted": "names a corpus that no grant lists",
}


def _causes(passages: Sequence[Passage], spare: list[str], for_principal: bool) -> list[Cause]:
    groups: dict[tuple[str, str, str], list[tuple[Passage, object]]] = defaultdict(list)
    for passage in passages:
        for o in passage.objections:
            problem = o["problem"] if for_principal else _FOR_NOBODY.get(o["problem"], o["problem"])
            groups[o["rule"], o["field"], problem].append((passage, o["value"]))
    causes = []
    for (rule, field, problem), members in groups.items():
        values = Counter(quote(value) for _, value in members if value is not None)
        held = fields_in(passage.evidence for passage, _ in members) if not values else {}
        misses = near_misses(field, rule.rpartition(".")[2], (name for name in held if name in spare))
        examples = [value for value, _ in values.most_common(_EXAMPLES)]
        names = [*dict.fromkeys(_name(passage) for passage, _ in members)][:_EXAMPLES]
        causes.append(Cause(rule, field, problem, len(members), examples, names, misses))
    return sorted(causes, key=lambda cause: (-cause.count, cause.rule, cause.problem))


def _name(passage: Passage) -> str:
    source = passage.evidence.metadata.get("source")
    return source if isinstance(source, str) and source else passage.evidence.id


def _unused_fields(
    policy: Policy, passages: Sequence[Passage], spare: list[str], causes: list[Cause]
) -> Iterator[str]:
    """What lets documents by unnoticed: a rule that never finds its field, a field that no rule reads."""
    told = {cause.field for cause in causes}
    seen = {name for passage in passages for name in passage.fields}
    optional = {rule.field: key for key, rule in policy.documents if getattr(rule, "optional", False)}
    if policy.documents.superseded:
        optional[policy.documents.superseded.field] = "superseded"
    quiet = {field: f"documents.{key}" for field, key in optional.items()}
    quiet |= dict.fromkeys(policy.evidence.facts, "evidence.facts")
    quiet |= {field: "documents.denied" for field, _ in listed_fields(policy.documents.denied)}
    for field, rule in quiet.items():
        misses = near_misses(field, rule.rpartition(".")[2], spare)
        hint = f" Did you mean {' or '.join(map(repr, misses))}?" if misses else ""
        if field not in seen and field not in told:
            yield f"No document has {field!r}, so `{rule}` checks nothing.{hint}"
        elif misses and rule != "evidence.facts":
            yield f"`{rule}` reads {field!r} and is optional, so it misses {misses[0]!r}."
    for rule, found in rules_suggested_by(spare):
        if rule not in ("source", "updated") and not getattr(policy.documents, rule):
            yield f"No rule reads {found[0]!r}, which looks like the field for `documents.{rule}`."
