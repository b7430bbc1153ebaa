"""A gate that is only being tried out: it judges as ever, and leaves no mark on what is in service."""

import json
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opentelemetry.metrics import NoOpMeterProvider
from opentelemetry.trace import NoOpTracerProvider

from boundary_core.calls.steps import Hook
from boundary_core.decide.rulebook import Rulebook
from boundary_core.errors import BoundaryError, PolicyError, suggestion
from boundary_core.gate import Gate
from boundary_core.graders.selection import judged_by
from boundary_core.policy import Policy
from boundary_core.recording.record import Record, provenance_of
from boundary_core.recording.recorder import Recorder
from boundary_core.recording.telemetry import Telemetry

if TYPE_CHECKING:
    from boundary_core.store import Store


class DryRun:
    """Takes a gate over for good, and keeps its records. Whatever holds that gate is tried out with it."""

    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self._lines: list[str] = []
        rewire(gate, self._lines.append)

    def take_records(self) -> list[Record]:
        """The records written since the last call."""
        records = [json.loads(line) for line in self._lines]
        self._lines.clear()
        return records


def rewire(
    gate: Gate,
    write: Callable[[str], object],
    *,
    policy: Policy | None = None,
    register: "Store | None" = None,
    reviews: "Store | None" = None,
) -> None:
    """Send a gate's records to `write`. It notifies nobody, and uses no review queue but `reviews`."""
    policy = policy or gate.policy
    resolution = Hook("reviews", reviews.reviews.resolution) if reviews else None
    rulings = Hook("rulings", reviews.reviews.rulings.in_force) if reviews else None
    hooks = replace(gate._book.hooks, resolution=resolution, rulings=rulings)
    if register:
        hooks = replace(hooks, register=Hook("register", register.register.entries))
    telemetry = Telemetry(policy, NoOpTracerProvider(), NoOpMeterProvider())
    recorder = Recorder(
        policy, provenance_of(policy, hooks), Hook("audit", write), reviews, telemetry, None, None
    )
    gate._assemble(Rulebook.of(policy, hooks), recorder)


def gate_of(policy: Policy, register: "Store | None", write: Callable[[str], object]) -> Gate:
    """A gate that only reads its register. `Gate(store=...)` would keep the policy there as well."""
    if hosted := [*policy.graders, *(s.name for s in (policy.lookup.sources if policy.lookup else ()))]:
        raise PolicyError(
            f"The policy names {', '.join(map(repr, hosted))}, which only your own code can supply. "
            "Give --gate MODULE:ATTRIBUTE in place of --policy."
        )
    if judged := judged_by(policy):
        raise PolicyError(
            f"The policy's `{judged[0]}` needs a judge, which only your own code can supply. "
            "Give --gate MODULE:ATTRIBUTE in place of --policy."
        )
    if policy.registration and not register:
        raise PolicyError("The policy has a `register`. Name its database with --store URL.")
    gate = Gate(policy.model_copy(update={"registration": None}), audit=write)
    rewire(gate, write, policy=policy, register=register)
    return gate


def imported(reference: str) -> Any:
    """The value at `module:attribute`. The module is also looked for in the current folder."""
    name, _, attribute = reference.rpartition(":")
    if not (name and attribute):
        raise BoundaryError(f"{reference!r} is not of the form MODULE:ATTRIBUTE, such as app:gate.")
    folder = Path.cwd()
    if name.endswith(".py"):
        folder, name = Path(name).absolute().parent, Path(name).stem
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        module = import_module(name)
    except (Exception, SystemExit) as error:
        raise BoundaryError(f"Importing {name} failed. {type(error).__name__}: {error}") from None
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise BoundaryError(f"{name} has no {attribute!r}.{suggestion(attribute, vars(module))}") from None


def imported_gate(reference: str) -> Gate:
    """The gate at `module:attribute`, or the one that the function there returns."""
    found = imported(reference)
    if callable(found):
        try:
            found = found()
        except Exception as error:
            raise BoundaryError(f"Calling {reference} failed. {type(error).__name__}: {error}") from None
    if not isinstance(found, Gate):
        raise BoundaryError(f"{reference} must be a Gate, or return one, not {type(found).__name__}.")
    return found
