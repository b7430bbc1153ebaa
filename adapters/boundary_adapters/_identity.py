"""Who is asking, for hosts that pass no configuration down to the gate."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, cast

from boundary_core import Options, Principal

# The value with which each of the host's flags lets a request pass.
PASSING = {"permission_to_answer": True, "is_decision_request": False, "supervision": "OPEN"}
_PERSONAL = frozenset({"principal", "session_id", "rewrite", "accept_lookup"})


@dataclass(eq=False)
class _Block:
    options: dict[str, Any]


# A stack and no tokens, since generators end their blocks out of order, and in other contexts.
_blocks: ContextVar[tuple[_Block, ...]] = ContextVar("boundary_gate_blocks", default=())


@contextmanager
def acting_as(principal: Principal | None, **options: Any) -> Iterator[None]:
    """Within this block, requests are judged for `principal`, with these keywords of `Gate.check`.

    A plain thread does not inherit the block, and a task that outlives it loses the principal.
    Never yield inside it: until the generator resumes, its caller would be acting as `principal`.
    """
    block = _Block({"principal": principal, **options})
    _blocks.set((*_blocks.get(), block))
    try:
        yield
    finally:
        block.options = impersonal(block.options)  # for the copies of this context, which keep the block
        _blocks.set(tuple(other for other in _blocks.get() if other is not block))


def current_options() -> Options:
    blocks = _blocks.get()
    return cast(Options, blocks[-1].options.copy() if blocks else {})


def impersonal(options: Mapping[str, Any]) -> dict[str, Any]:
    """What still binds a request once its principal is gone: a refusal, a purpose, but no permission."""
    return {
        key: value
        for key, value in options.items()
        if key not in _PERSONAL and not (key in PASSING and value == PASSING[key])
    }
