"""The gate for LangChain: a chain, a chat and an agent's middleware."""

from importlib.util import find_spec

from boundary_core import MissingExtraError

if find_spec("langchain_core") is None:
    raise MissingExtraError("langchain")

from boundary_adapters._identity import acting_as
from boundary_adapters.langchain._runnable import GatedRunnable

__all__ = ["GatedRunnable", "acting_as"]
