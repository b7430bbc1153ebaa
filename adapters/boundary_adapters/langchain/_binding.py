"""What LangChain's own methods would lose: fallbacks inside the gate, and the asker of a lazy stream."""

from collections.abc import Callable
from typing import Any

from langchain_core.runnables import RunnableBinding

from boundary_adapters._identity import current_options

# The keyword that carries what `acting_as` held at the call.
AT_CALL = "_acting_as"


def _rebinding(name: str) -> Callable[..., Any]:
    def method(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        binding = getattr(super(StaysGated, self), name)(*arguments, **keywords)
        return _Binding(**dict(binding))

    return method


def _capturing(name: str) -> Callable[..., Any]:
    def method(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        keywords.setdefault(AT_CALL, current_options())
        return getattr(super(StaysGated, self), name)(*arguments, **keywords)

    return method


class StaysGated:
    # These return a binding, whose own fallbacks would run outside the gate.
    bind = _rebinding("bind")
    with_config = _rebinding("with_config")
    with_types = _rebinding("with_types")
    with_listeners = _rebinding("with_listeners")
    with_alisteners = _rebinding("with_alisteners")

    # These do nothing until they are read, perhaps in someone else's block.
    stream = _capturing("stream")
    astream = _capturing("astream")
    transform = _capturing("transform")
    atransform = _capturing("atransform")
    astream_events = _capturing("astream_events")
    astream_log = _capturing("astream_log")
    batch_as_completed = _capturing("batch_as_completed")
    abatch_as_completed = _capturing("abatch_as_completed")


class _Binding(StaysGated, RunnableBinding[Any, Any]):
    def with_fallbacks(self, *arguments: Any, **keywords: Any) -> Any:
        return self.model_copy(update={"bound": self.bound.with_fallbacks(*arguments, **keywords)})
