"""LangChain's `with_...` methods return a binding, whose own fallbacks would run outside the gate."""

from collections.abc import Callable
from typing import Any

from langchain_core.runnables import RunnableBinding


def _rebinding(name: str) -> Callable[..., Any]:
    def method(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        binding = getattr(super(KeepsFallbacksInside, self), name)(*arguments, **keywords)
        return _Binding(**dict(binding))

    return method


class KeepsFallbacksInside:
    bind = _rebinding("bind")
    with_config = _rebinding("with_config")
    with_types = _rebinding("with_types")
    with_listeners = _rebinding("with_listeners")
    with_alisteners = _rebinding("with_alisteners")


class _Binding(KeepsFallbacksInside, RunnableBinding[Any, Any]):
    def with_fallbacks(self, *arguments: Any, **keywords: Any) -> Any:
        return self.model_copy(update={"bound": self.bound.with_fallbacks(*arguments, **keywords)})
