"""The `grants` and `purposes` sections: who may be answered, and for what."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from boundary_core.metadata.dates import read_date
from boundary_core.policy.base import Count, Fraction, Moment, Name, Names, Section


class Audience(Section):
    """Principals by name. One match suffices."""

    users: Names = ()
    """Ids or e-mail addresses."""
    groups: Names = ()
    roles: Names = ()
    agents: Names = ()
    anyone: StrictBool = False
    """Everybody, with or without a principal. Written `to: anyone`."""

    @model_validator(mode="after")
    def _names_somebody(self) -> Self:
        if not (self.anyone or self.users or self.groups or self.roles or self.agents):
            raise ValueError("names nobody. List users, groups, roles or agents, or write `anyone`")
        return self


def _anyone(value: object) -> object:
    if isinstance(value, str) and value != "anyone":
        raise ValueError("must be `anyone`, or a mapping such as {groups: [staff]}")
    return {"anyone": True} if value == "anyone" else value


Who = Annotated[Audience, BeforeValidator(_anyone, json_schema_input_type=Audience | Literal["anyone"])]


class Grant(Section):
    """Permission to be answered."""

    to: Who
    corpora: Names | None = None
    """The corpora that answers may rest on. Required once `documents.corpus` is set."""
    purposes: Names | None = None
    """Left out, the grant covers every purpose."""
    starts: Moment | None = Field(default=None, alias="from")
    """The first day or moment of the grant."""
    until: Moment | None = None
    """The last day, to its end in UTC, or the last moment."""
    revoked: StrictBool = False
    """Ends the grant now. Its holders are told that it has lapsed."""

    @model_validator(mode="after")
    def _starts_before_it_ends(self) -> Self:
        if self.starts and self.until and read_date(self.starts)[0].start >= read_date(self.until)[0].end:
            raise ValueError("`from` must be before `until`")
        return self


class Purpose(Section):
    """The envelope that answers for one purpose stay inside."""

    max_tokens: Count | None = None
    over_budget: Literal["cut", "withhold"] = "cut"
    """What happens to an output that is longer than `max_tokens`."""
    min_confidence: Fraction | None = None
    """Lower or unknown confidence defers to a person."""
    requires_supervision: StrictBool = False
    """Defer unless the host says that supervision is OPEN."""
    requires_rules: StrictBool = False
    """Defer unless the host supplies a person's rules."""
    citations: Literal["checked", "evidence", "context", "both"] | None = None
    """What an output must cite as [id]. With any value, citing what was not admitted withholds it."""
    min_grade: Name | None = None
    """The lowest of `documents.grade.levels` that this purpose may rest on."""
