"""The gate for LangChain: a chain, a chat and an agent's middleware."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from boundary_core import MissingExtraError

if find_spec("langchain_core") is None:
    raise MissingExtraError("langchain")

from boundary_adapters._identity import acting_as
from boundary_adapters.langchain._chat import GatedChat
from boundary_adapters.langchain._runnable import GatedRunnable

# `GateMiddleware` is public too. Listed here, it would make `import *` need the `agents` extra.
__all__ = ["GatedChat", "GatedRunnable", "acting_as"]

if TYPE_CHECKING:
    from boundary_adapters.langchain._middleware import GateMiddleware as GateMiddleware
else:

    def __getattr__(name: str) -> object:
        if name != "GateMiddleware":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if find_spec("langchain") is None:
            raise MissingExtraError("agents")
        from boundary_adapters.langchain._middleware import GateMiddleware

        return GateMiddleware
