"""Who is asking."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from boundary_core.metadata.names import canonical


@dataclass(frozen=True, slots=True, init=False)
class Principal:
    """An identity that the host has verified. Never build one from what the asker sent."""

    id: str | None
    email: str | None
    groups: frozenset[str]
    roles: frozenset[str]
    tenant: str | None
    agent: str | None
    # The identity provider left groups out, so a refusal may be for want of one that is not listed.
    groups_incomplete: bool
    # Worked out once, so that a thousand groups cost a request no more than two.
    _names: Mapping[str, frozenset[str]] = field(init=False, repr=False, compare=False)
    _fields: Mapping[str, Any] = field(init=False, repr=False, compare=False)

    def __init__(
        self,
        *,
        id: str | None = None,
        email: str | None = None,
        groups: str | Iterable[str] = (),
        roles: str | Iterable[str] = (),
        tenant: str | None = None,
        agent: str | None = None,
        groups_incomplete: bool = False,
    ) -> None:
        single = {"id": id, "email": email, "tenant": tenant, "agent": agent}
        for key, name in single.items():
            if name is not None:
                _require_name(key, name)
        if not isinstance(groups_incomplete, bool):
            raise TypeError("Principal: groups_incomplete must be True or False.")
        several = {"groups": _name_set("groups", groups), "roles": _name_set("roles", roles)}
        scalars = {**single, "groups_incomplete": groups_incomplete}
        names = {**several, "users": (id, email), "agents": (agent,), "tenants": (tenant,)}
        derived = {
            "_names": {kind: frozenset(canonical(n) for n in held if n) for kind, held in names.items()},
            "_fields": {**scalars, **{key: tuple(sorted(held)) for key, held in several.items()}},
        }
        for key, value in {**scalars, **several, **derived}.items():
            object.__setattr__(self, key, value)

    @classmethod
    def from_claims(
        cls,
        claims: Mapping[str, Any],
        *,
        groups_claim: str | None = None,
        roles_claim: str | None = None,
        tenant_claim: str | None = None,
        client: str | None = None,
    ) -> Self:
        """Read the claims of an OIDC token that the host has already verified."""
        from boundary_core.claims import identity_from_claims

        return cls(
            **identity_from_claims(
                claims,
                groups_claim=groups_claim,
                roles_claim=roles_claim,
                tenant_claim=tenant_claim,
                client=client,
            )
        )

    def to_dict(self) -> dict[str, Any]:
        """The keywords that would build this principal again."""
        return dict(self._fields)


def _require_name(key: str, name: object) -> None:
    if not isinstance(name, str):
        raise TypeError(f"Principal: {key} must be text, not {type(name).__name__}.")
    if not name.strip():
        raise ValueError(f"Principal: {key} holds a blank name. Leave it out instead.")


def _name_set(key: str, names: str | Iterable[str]) -> frozenset[str]:
    # A mapping such as {"admin": False} would otherwise grant its keys.
    if isinstance(names, Mapping | bytes) or not isinstance(names, Iterable):
        raise TypeError(f"Principal: {key} must be a name or a list of names, not {type(names).__name__}.")
    listed = [names] if isinstance(names, str) else list(names)
    for name in listed:
        _require_name(key, name)
    return frozenset(listed)


NOBODY = Principal()
