"""The grants, as the values that a store may match."""

import re
from typing import NamedTuple

from boundary_core import Gate, Policy, PolicyError, Principal

_GUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Limit(NamedTuple):
    rule: str  # "corpus" or "tenant"
    field: str
    names: list[str]  # if there is none, nothing may match


def fields_of(policy: Policy) -> dict[str, str]:
    """The metadata field of each rule that confines retrieval."""
    rules = {"corpus": policy.documents.corpus, "tenant": policy.documents.tenant}
    if not any(rules.values()):
        raise PolicyError("There is nothing to filter by. Set `documents.corpus` or `documents.tenant`.")
    return {name: rule.field for name, rule in rules.items() if rule}


def limits_of(gate: Gate, principal: Principal | None, purpose: str) -> list[Limit]:
    reach = gate.reach(principal, purpose)
    tenants = {reach.tenant, principal.tenant} if principal and principal.tenant and reach.tenant else set()
    held = {"corpus": reach.corpora, "tenant": tenants} if reach.granted else {}
    return [
        Limit(rule, field, sorted({spelt for name in held.get(rule, ()) for spelt in _spellings(name)}))
        for rule, field in fields_of(gate.policy).items()
    ]


def _spellings(name: str) -> list[str]:
    """The gate ignores the case of a GUID, and stores do not."""
    if _UNSTORABLE.search(name):
        return []
    return [name, name.upper(), f"{{{name}}}", f"{{{name.upper()}}}"] if _GUID.fullmatch(name) else [name]
