"""The gate in LlamaIndex: query engines, chat and agents."""

from importlib.util import find_spec

from boundary_core import MissingExtraError

if not (find_spec("llama_index") and find_spec("llama_index.core")):
    raise MissingExtraError("llamaindex")

from boundary_adapters._identity import acting_as
from boundary_adapters.llamaindex._agent import GatedAgent
from boundary_adapters.llamaindex._chat import GatedChatEngine
from boundary_adapters.llamaindex._engine import GatedQueryEngine
from boundary_adapters.llamaindex._postprocessor import BoundaryPostprocessor
from boundary_adapters.llamaindex._tool import GatedTool
from boundary_adapters.llamaindex._watch import BoundarySignal

__all__ = [
    "BoundaryPostprocessor",
    "BoundarySignal",
    "GatedAgent",
    "GatedChatEngine",
    "GatedQueryEngine",
    "GatedTool",
    "acting_as",
]
