"""One mechanism for sync and async: logic is a coroutine, which a sync caller runs without a loop."""

from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

# Calls `owner.method(...)`, or its twin `owner.amethod(...)`, as both frameworks and the gate name them.
Call = Callable[..., Awaitable[Any]]


async def blocking(owner: object, method: str, /, *arguments: Any, **keywords: Any) -> Any:
    return getattr(owner, method)(*arguments, **keywords)


async def awaiting(owner: object, method: str, /, *arguments: Any, **keywords: Any) -> Any:
    return await getattr(owner, f"a{method}")(*arguments, **keywords)


def complete(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine whose every call is `blocking`, and which therefore never suspends."""
    try:
        work.send(None)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    raise RuntimeError("A sync call was suspended.")
