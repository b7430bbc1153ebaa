"""Step 5, field by field: each rule of the `documents` section as a test of one value."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from boundary_core.decide.rules.grants import Reach
from boundary_core.metadata.dates import DAY, DateOrder, Period, read_date
from boundary_core.metadata.errors import Unreadable
from boundary_core.metadata.fields import is_blank, is_null
from boundary_core.metadata.names import canonical, read_name, read_names
from boundary_core.metadata.scalars import read_bool, read_number, read_word
from boundary_core.metadata.versions import read_version
from boundary_core.policy import Policy
from boundary_core.policy.documents import FieldRule, Grade
from boundary_core.policy.grading import Bounds
from boundary_core.reasons import Code

_SETTLED = ("approved", "final")
_CENTURY = 36_525 * DAY


@dataclass(slots=True)
class Circumstances:
    """All that a rule may know of the request."""

    reach: Reach
    purpose: str
    now: float
    inferences: frozenset[str]  # the inference rules that cover the question


# Returns the problem with a value, as a clause that does not quote it. May raise `Unreadable`.
ValueTest = Callable[[object, Circumstances], str | None]


class Rule(NamedTuple):
    name: str
    code: Code
    field: str
    test: ValueTest
    optional: bool = False
    outranked_by: str = ""  # the value in the register that takes this field's place
    is_absent: Callable[[object], bool] = is_blank


def metadata_rules(policy: Policy) -> Iterator[Rule]:
    rules, invalid = policy.documents, Code.EVIDENCE_INVALID
    order = rules.date_order

    def rule(name: str, code: Code, test: ValueTest, outranked_by: str = "") -> Rule:
        section: FieldRule = getattr(rules, name)
        return Rule(f"documents.{name}", code, section.field, test, section.optional, outranked_by)

    if rules.answerable:
        yield rule("answerable", Code.PERMISSION_MISSING, _answerable)
    if rules.purposes:
        # An empty list is not an absent one: it names no purpose.
        yield rule("purposes", Code.PERMISSION_MISSING, _serves_purpose)._replace(is_absent=is_null)
    if rules.status:
        yield rule("status", invalid, _one_of(rules.status.accept), "status")
    if rules.grade:
        yield rule("grade", invalid, _graded(rules.grade, policy))
    if rules.effective:
        yield rule("effective", invalid, _in_effect(order), "valid_from")
    if rules.expires:
        yield rule("expires", invalid, _unexpired(order), "valid_until")
    if rules.updated:
        yield rule("updated", invalid, _fresh(rules.updated.max_age_days, order))
    if rules.superseded:
        yield Rule("documents.superseded", invalid, rules.superseded.field, _current, True, "successor")
    if rules.version:
        yield rule("version", invalid, _readable(lambda value: read_version(value, order)))
        yield rule("version", invalid, _readable(read_name))._replace(field=rules.version.of)
    if rules.source.trusted is not None:
        yield Rule("documents.source", invalid, rules.source.field, _trusted(rules.source.trusted))
    if policy.registration:  # Without its source, a withdrawn document could not be recognised.
        yield Rule("register", invalid, rules.source.field, _readable(read_name))
    if rules.basis:
        yield rule("basis", Code.EVIDENCE_INSUFFICIENT, _known, "basis")


def register_rules(policy: Policy) -> Iterator[Rule]:
    """Each rule's field is an attribute of the register's entry."""
    status = policy.documents.status
    accept = policy.registration and policy.registration.accept
    tests: list[tuple[str, Code, ValueTest]] = [
        ("readers", Code.PERMISSION_MISSING, _registered_reader),
        ("status", Code.EVIDENCE_INVALID, _one_of(accept or (status.accept if status else _SETTLED))),
        ("valid_from", Code.EVIDENCE_INVALID, _in_effect(None)),
        ("valid_until", Code.EVIDENCE_INVALID, _unexpired(None)),
        ("successor", Code.EVIDENCE_INVALID, lambda value, circumstances: "names a successor"),
        ("basis", Code.EVIDENCE_INSUFFICIENT, _known),
    ]
    return (Rule("register", code, field, test) for field, code, test in tests)


def score_test(bounds: Bounds) -> ValueTest:
    scale = {read_word(word): float(rank) for rank, word in enumerate(bounds.words)}
    in_words = isinstance(bounds.at_least or bounds.at_most, str)

    def read(value: object) -> float:
        if not in_words:
            return read_number(value)
        if (rank := scale.get(read_word(value))) is None:
            raise Unreadable(f"is not one of {', '.join(bounds.words)}")
        return rank

    least, most = (None if bound is None else read(bound) for bound in (bounds.at_least, bounds.at_most))

    def test(value: object, circumstances: Circumstances) -> str | None:
        score = read(value)
        if least is not None and score < least:
            return f"is below {bounds.at_least}"
        return f"is above {bounds.at_most}" if most is not None and score > most else None

    return test


def read_basis(value: object) -> str:
    kind, colon, inference = read_name(value).partition(":")
    return kind.strip().lower() + colon + inference.strip()


def _known(value: object, circumstances: Circumstances) -> str | None:
    basis = read_basis(value)
    kind, _, inference = basis.partition(":")
    if kind == "inferable":
        covered = inference in circumstances.inferences
        return None if covered else "names no inference rule of the policy that covers this question"
    if basis in ("curiosity", "memory"):
        return "marks curiosity or conversation memory, which never supports an answer"
    return None if basis == "explicit" else "is not explicit, inferable:RULE, curiosity or memory"


def _readable(read: Callable[[object], object]) -> ValueTest:
    def test(value: object, circumstances: Circumstances) -> None:
        read(value)

    return test


def _answerable(value: object, circumstances: Circumstances) -> str | None:
    return None if read_bool(value) else "forbids answering from the document"


def _serves_purpose(value: object, circumstances: Circumstances) -> str | None:
    return None if canonical(circumstances.purpose) in read_names(value) else "does not list this purpose"


def _registered_reader(value: object, circumstances: Circumstances) -> str | None:
    reach = circumstances.reach
    held = {"group": reach.groups, "role": reach.roles, "user": reach.users, "agent": reach.agents}
    for reader in value if isinstance(value, tuple | list) else ():
        kind, _, name = reader.partition(":")
        if reader == "anyone" or canonical(name) in held.get(kind, ()):
            return None
    return "does not list this principal"


def _one_of(accepted: Sequence[str]) -> ValueTest:
    words, problem = frozenset(map(read_word, accepted)), f"is not {' or '.join(accepted)}"
    return lambda value, circumstances: None if value in accepted or read_word(value) in words else problem


def _graded(grade: Grade, policy: Policy) -> ValueTest:
    ranks = {read_word(level): rank for rank, level in enumerate(grade.levels)}
    minimums = {name: purpose.min_grade for name, purpose in (policy.purposes or {}).items()}

    def test(value: object, circumstances: Circumstances) -> str | None:
        if (rank := ranks.get(read_word(value))) is None:
            return f"is not one of {', '.join(grade.levels)}"
        minimum = minimums.get(circumstances.purpose) or grade.at_least
        return f"is below {minimum}" if minimum and rank < ranks[read_word(minimum)] else None

    return test


def _current(value: object, circumstances: Circumstances) -> str | None:
    # Not read_bool, which would take revision F for false.
    with suppress(Unreadable):
        if read_word(value) in ("false", "no", "n", "0"):
            return None
    return "marks the document as superseded"


def _trusted(sources: Iterable[str]) -> ValueTest:
    names = frozenset(canonical(source).replace("\\", "/") for source in sources)
    folders = tuple(name for name in names if name.endswith("/"))

    def test(value: object, circumstances: Circumstances) -> str | None:
        source = read_name(value).replace("\\", "/")
        inside = source.startswith(folders) and ".." not in source.lower().replace("%2e", ".").split("/")
        return None if inside or source in names else "is not a trusted source"

    return test


def _dated(holds: Callable[[Period, float], bool], problem: str, order: DateOrder | None) -> ValueTest:
    def test(value: object, circumstances: Circumstances) -> str | None:
        readings = read_date(value, order)
        outcome = holds(readings[0], circumstances.now)
        for other in readings[1:]:
            if holds(other, circumstances.now) != outcome:
                return "is an ambiguous date; `documents.date_order` and a four-digit year settle it"
        return None if outcome else problem

    return test


def _in_effect(order: DateOrder | None) -> ValueTest:
    return _dated(lambda period, now: period.start <= now, "is a date still to come", order)


def _unexpired(order: DateOrder | None) -> ValueTest:
    return _dated(lambda period, now: now < period.end, "is a date that has passed", order)


def _fresh(days: int, order: DateOrder | None) -> ValueTest:
    # A bare month or year counts from its first day, since the document may be that old.
    def holds(period: Period, now: float) -> bool:
        # A date such as 9999-12-31 stands for "unknown".
        return -_CENTURY < now - min(period.end, period.start + DAY) <= days * DAY

    return _dated(holds, f"is not within the last {days} days", order)
