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


# A stack, since generators end their blocks out of order, and in other contexts.
_blocks: ContextVar[tuple[_Block, ...]] = ContextVar("boundary_gate_blocks", default=())


@contextmanager
def acting_as(principal: Principal | None, **options: Any) -> Iterator[None]:
    """Within this block, requests are judged for `principal`, with these keywords of `Gate.check`.

    A task started within it inherits it, and a plain thread does not.
    Never yield inside it: until the generator resumes, its caller would be acting as `principal`.
    """
    block = _Block({"principal": principal, **options})
    token = _blocks.set((*_blocks.get(), block))
    try:
        yield
    finally:
        others = tuple(other for other in _blocks.get() if other is not block)
        try:
            _blocks.reset(token)
        except ValueError:  # The context that began the block is out of reach, and still holds it.
            block.options = impersonal(block.options)
        _blocks.set(others)


@contextmanager
def for_one_request(principal: Principal | None, **options: Any) -> Iterator[None]:
    """As `acting_as`, but a task that outlives the request, such as a shared worker, loses the principal."""
    with acting_as(principal, **options):
        block = _blocks.get()[-1]
        try:
            yield
        finally:
            block.options = impersonal(block.options)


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
