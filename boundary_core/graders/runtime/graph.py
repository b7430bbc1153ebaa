"""Builds the ONNX graph of a BERT or RoBERTa encoder from its weights.

The graph takes one unpadded sequence. Activations are quantised over the whole tensor, so in a batch
one text's score would depend on its neighbours; on a CPU, batching gains nothing to make up for that.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper
from safetensors import safe_open

from boundary_core.graders.runtime.spec import Head, ModelError

_FAMILIES = ("bert", "electra", "roberta", "xlm-roberta")
_FUSED = "com.microsoft"
# Without VNNI, x86 adds pairs of byte products in 16 bits, which weights of the full range overflow.
_WEIGHT_RANGE = 63
_TABLE_RANGE = 127


def build_graph(config: Mapping[str, Any], weights: Path, head: Head, *, quantise: bool = True) -> ModelProto:
    """`quantise=False` keeps 32-bit floats, so that the graph can be compared exactly with its original."""
    if config.get("model_type") not in _FAMILIES or config.get("hidden_act") != "gelu":
        raise ModelError(f"Only {', '.join(_FAMILIES)} encoders with GELU are served.")
    with safe_open(weights, framework="numpy") as tensors:
        return _Builder(config, tensors, quantise).model(head)


def _quantised(matrix: NDArray[Any], axis: int, limit: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scale = np.maximum(np.abs(matrix).max(axis=axis, keepdims=True), 1e-12) / limit
    return np.rint(matrix / scale).astype(np.int8), scale.astype(np.float32)


class _Builder:
    def __init__(self, config: Mapping[str, Any], tensors: Any, quantise: bool) -> None:
        self._config = config
        self._tensors = tensors
        self._quantise = quantise
        stored = tensors.keys()
        self._names = {re.sub(r"^(bert|electra|roberta)\.", "", name): name for name in stored}
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def model(self, head: Head) -> ModelProto:
        hidden = self._embeddings()
        layers = self._config["num_hidden_layers"]
        for layer in range(layers):
            # A classifier reads only the first token, so its last layer need not work out the others.
            shortened = head == "classes" and layer == layers - 1
            hidden = self._layer(hidden, f"encoder.layer.{layer}", first_token_only=shortened)
        self._nodes.append(helper.make_node("Identity", [self._head(hidden, head)], ["output"]))
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "n"]) for name in ("ids", "types")],
            [helper.make_tensor_value_info("output", TensorProto.FLOAT, None)],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def _embeddings(self) -> str:
        words = self._weight("embeddings.word_embeddings.weight")
        if self._quantise:
            table, scale = _quantised(words, 1, _TABLE_RANGE)
            rows = self._op("Cast", self._op("Gather", table, "ids"), to=TensorProto.FLOAT)
            tokens = self._op("Mul", rows, self._op("Gather", scale, "ids"))
        else:
            tokens = self._op("Gather", words, "ids")
        # RoBERTa counts positions from just after its padding token.
        first = self._config["pad_token_id"] + 1 if "roberta" in self._config["model_type"] else 0
        positions = self._weight("embeddings.position_embeddings.weight")[first:]
        used = self._op("Slice", positions, np.zeros(1, np.int64), self._op("Shape", "ids", start=1))
        types = self._op("Gather", self._weight("embeddings.token_type_embeddings.weight"), "types")
        return self._add_and_norm(self._op("Add", tokens, used), types, "embeddings.LayerNorm")

    def _layer(self, context: str, name: str, *, first_token_only: bool) -> str:
        zero, one = np.zeros(1, np.int64), np.ones(1, np.int64)
        hidden = self._op("Slice", context, zero, one, one) if first_token_only else context
        query = self._dense(hidden, f"{name}.attention.self.query")
        key, value = (self._dense(context, f"{name}.attention.self.{part}") for part in ("key", "value"))
        heads = self._config["num_attention_heads"]
        attended = self._op("MultiHeadAttention", query, key, value, domain=_FUSED, num_heads=heads)
        attended = self._dense(attended, f"{name}.attention.output.dense")
        hidden = self._add_and_norm(attended, hidden, f"{name}.attention.output.LayerNorm")
        wide = self._op("Gelu", self._dense(hidden, f"{name}.intermediate.dense"), domain=_FUSED)
        return self._add_and_norm(
            self._dense(wide, f"{name}.output.dense"), hidden, f"{name}.output.LayerNorm"
        )

    def _head(self, hidden: str, head: Head) -> str:
        if head == "embedding":
            return self._op("ReduceMean", hidden, axes=[1], keepdims=0)
        if head == "span":
            return self._exact_dense(hidden, "qa_outputs")
        bert = self._config["model_type"] == "bert"
        pooler, classifier = (
            ("pooler.dense", "classifier") if bert else ("classifier.dense", "classifier.out_proj")
        )
        first_token = self._op("Gather", hidden, np.array(0, np.int64), axis=1)
        pooled = self._exact_dense(first_token, pooler)
        electra = self._config["model_type"] == "electra"
        active = self._op("Gelu", pooled, domain=_FUSED) if electra else self._op("Tanh", pooled)
        return self._exact_dense(active, classifier)

    def _dense(self, source: str, name: str) -> str:
        if not self._quantise:
            return self._exact_dense(source, name)
        matrix, scale = _quantised(self._weight(f"{name}.weight").T, 0, _WEIGHT_RANGE)
        bias = self._weight(f"{name}.bias")
        return self._op("DynamicQuantizeMatMul", source, matrix, scale[0], "", bias, domain=_FUSED)

    def _exact_dense(self, source: str, name: str) -> str:
        product = self._op("MatMul", source, self._weight(f"{name}.weight").T)
        return self._op("Add", product, self._weight(f"{name}.bias"))

    def _add_and_norm(self, left: str, right: str, name: str) -> str:
        gain, bias = self._weight(f"{name}.weight"), self._weight(f"{name}.bias")
        total = self._op("Add", left, right)
        return self._op("LayerNormalization", total, gain, bias, epsilon=self._config["layer_norm_eps"])

    def _weight(self, name: str) -> NDArray[np.float32]:
        if name not in self._names:
            raise ModelError(f"The weights have no {name!r}, so they do not suit this head.")
        return np.asarray(self._tensors.get_tensor(self._names[name]), np.float32)

    def _op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Adds a node, with any arrays among its inputs as constants, and returns the name of its output."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name
