"""Transformer encoders on ONNX Runtime, in 8 bits and without PyTorch. Only `fetch` uses the network."""

from boundary_core.graders.runtime.embedder import Embedder
from boundary_core.graders.runtime.fetching import fetch
from boundary_core.graders.runtime.spec import ModelSpec

__all__ = ["Embedder", "ModelSpec", "fetch"]
