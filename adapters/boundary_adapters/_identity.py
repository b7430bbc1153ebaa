"""Who is asking, for hosts that pass no configuration down to the gate."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

from boundary_core import Options, Principal

_options: ContextVar[Options | None] = ContextVar("boundary_gate_options", default=None)


@contextmanager
def acting_as(principal: Principal | None, **options: Any) -> Iterator[None]:
    """Within this block, requests are judged for `principal`, with these keywords of `Gate.check`.

    A plain thread does not inherit the block, and its requests have no principal.
    """
    token = _options.set(cast(Options, {"principal": principal, **options}))
    try:
        yield
    finally:
        _options.reset(token)


def current_options() -> Options:
    return (_options.get() or Options()).copy()
