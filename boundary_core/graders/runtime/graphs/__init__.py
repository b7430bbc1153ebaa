"""Builds a model's ONNX graph from its safetensors.

A graph takes one unpadded sequence. Activations are quantised over the whole tensor, so in a batch
one text's score would depend on its neighbours; on a CPU, batching gains nothing to make up for that.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from onnx import ModelProto
from safetensors import safe_open

from boundary_core.graders.runtime.graphs.bert import Bert
from boundary_core.graders.runtime.spec import Head, ModelError


def build_graph(config: Mapping[str, Any], weights: Path, head: Head, *, quantise: bool = True) -> ModelProto:
    """`quantise=False` keeps 32-bit floats, so that the graph can be compared exactly with its original."""
    if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
        raise ModelError("Only BERT models with the activation 'gelu' are served.")
    with safe_open(weights, framework="numpy") as tensors:
        return Bert(config, tensors, quantise).model(head)
