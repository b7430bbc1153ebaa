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
from boundary_core.graders.runtime.graphs.builder import Builder
from boundary_core.graders.runtime.graphs.t5 import T5
from boundary_core.graders.runtime.spec import Head, ModelError

_FAMILIES: dict[str, type[Builder]] = {"bert": Bert, "roberta": Bert, "xlm-roberta": Bert, "t5": T5}


def build_graph(config: Mapping[str, Any], weights: Path, head: Head, *, quantise: bool = True) -> ModelProto:
    """`quantise=False` keeps 32-bit floats, so that the graph can be compared exactly with its original."""
    kind = config.get("model_type", "")
    if kind not in _FAMILIES:
        raise ModelError(f"Only {', '.join(_FAMILIES)} models are served, not {kind!r}.")
    family = _FAMILIES[kind]
    setting, activation = family.activation
    if config.get(setting) != activation or head not in family.heads:
        raise ModelError(f"A {kind} model needs {setting} {activation!r}, and a head among {family.heads}.")
    with safe_open(weights, framework="numpy") as tensors:
        return family(config, tensors, quantise).model(head)
