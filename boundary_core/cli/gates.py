"""The options by which a command is told which gate to use."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from boundary_core.audit import to_log
from boundary_core.errors import BoundaryError, FileError
from boundary_core.evaluation.rehearsal import gate_of, imported_gate, rewire
from boundary_core.evaluation.requests import parse_json, read_principal
from boundary_core.gate import Gate
from boundary_core.policy import Policy
from boundary_core.principal import Principal
from boundary_core.request import Malformed

if TYPE_CHECKING:
    from boundary_core.store import Store

POLICY_FILE = Path("policy.yaml")

PolicyFile = Annotated[
    Path | None,
    typer.Option("--policy", metavar="FILE", help=f"The policy, as YAML or JSON. Left out: {POLICY_FILE}."),
]
GateOption = Annotated[
    str | None,
    typer.Option("--gate", metavar="MODULE:NAME", help="Your own Gate, in place of --policy."),
]
StoreOption = Annotated[
    str | None, typer.Option("--store", metavar="URL", help="The database of the register. It is only read.")
]
PrincipalOption = Annotated[
    str | None, typer.Option("--principal", metavar="JSON", help='Who asks, such as {"groups": ["staff"]}.')
]


def load_policy(path: Path | None) -> Policy:
    if path is None and not POLICY_FILE.exists():
        raise FileError(f"There is no {POLICY_FILE} here. Give --policy FILE, or run: boundary-gate init")
    return Policy.load(path or POLICY_FILE)


def open_store(url: str | None) -> "Store | None":
    if url is None:
        return None
    from boundary_core.store import Store

    return Store(url)


def load_gate(
    policy: Path | None, gate: str | None, store: str | None, write: Callable[[str], object] = to_log
) -> Gate:
    """A gate whose records go to `write` and nowhere else."""
    if gate is None:
        return gate_of(load_policy(policy), open_store(store), write)
    if policy is not None:
        raise BoundaryError("Give --policy or --gate, not both: a gate has its policy already.")
    with redirect_stdout(sys.stderr):  # What the user's code prints must not spoil the JSON.
        own = imported_gate(gate)
    rewire(own, write, register=open_store(store))
    return own


def load_principal(given: str | None) -> Principal | None:
    try:
        return None if given is None else read_principal(parse_json(given))
    except Malformed as fault:
        raise BoundaryError(f"--principal: {fault}") from None
