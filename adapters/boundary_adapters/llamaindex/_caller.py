"""An async request belongs to whoever made the call, and not to whoever awaits it."""

import inspect
from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any, TypeVar

from boundary_adapters._identity import acting_as, current_options

C = TypeVar("C", bound=type)
Method = Callable[..., Awaitable[Any]]


def for_caller(*methods: str) -> Callable[[C], C]:
    """It decorates the class, since LlamaIndex would put its own coroutine round a decorated method."""

    def decorate(cls: C) -> C:
        for name in methods:
            setattr(cls, name, _capturing(getattr(cls, name)))
        return cls

    return decorate


def _capturing(method: Method) -> Method:
    @wraps(method)
    def start(*arguments: Any, **keywords: Any) -> Awaitable[Any]:
        options: dict[str, Any] = {"principal": None, **current_options()}

        async def run() -> Any:
            with acting_as(**options):
                return await method(*arguments, **keywords)

        return run()

    if mark := getattr(inspect, "markcoroutinefunction", None):  # Python 3.12 and newer
        mark(start)
    return start
