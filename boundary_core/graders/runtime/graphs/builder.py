"""What the graphs of all models are made of."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper

from boundary_core.graders.runtime.spec import Head, ModelError

FUSED = "com.microsoft"
# Without VNNI, x86 adds pairs of byte products in 16 bits, which weights of the full range overflow.
_WEIGHT_RANGE = 63
_TABLE_RANGE = 127


def _quantised(matrix: NDArray[Any], axis: int, limit: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scale = np.maximum(np.abs(matrix).max(axis=axis, keepdims=True), 1e-12) / limit
    return np.rint(matrix / scale).astype(np.int8), scale.astype(np.float32)


class Builder(ABC):
    def __init__(self, config: Mapping[str, Any], tensors: Any, quantise: bool) -> None:
        self._config = config
        self._tensors = tensors
        self._quantise = quantise
        self._stored: set[str] = set()
        stored = tensors.keys()
        self._names = {name.removeprefix("bert."): name for name in stored}
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "n"]) for name in ("ids", "types")
        ]
        output = helper.make_tensor_value_info("output", TensorProto.FLOAT, None)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        empty = helper.make_graph([], "model", inputs, [output])
        self._model = helper.make_model(empty, opset_imports=opsets, ir_version=8)

    def model(self, head: Head) -> ModelProto:
        self._model.graph.node.append(helper.make_node("Identity", [self._output(head)], ["output"]))
        return self._model

    @abstractmethod
    def _output(self, head: Head) -> str: ...

    def _look_up(self, name: str, ids: str) -> str:
        if not self._quantise:
            return self._op("Gather", self._weight(name), ids)
        table, scale = _quantised(self._weight(name), 1, _TABLE_RANGE)
        rows = self._op("Cast", self._op("Gather", table, ids), to=TensorProto.FLOAT)
        return self._op("Mul", rows, self._op("Gather", scale, ids))

    def _dense(self, source: str, name: str) -> str:
        if not self._quantise:
            return self._exact_dense(source, name)
        matrix, scale = self._quantised_matrix(name)
        return self._op("DynamicQuantizeMatMul", source, matrix, scale, "", *self._bias(name), domain=FUSED)

    def _quantised_matrix(self, name: str) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
        matrix, scale = _quantised(self._weight(f"{name}.weight").T, 0, _WEIGHT_RANGE)
        return matrix, scale[0]

    def _exact_dense(self, source: str, name: str) -> str:
        product = self._op("MatMul", source, self._weight(f"{name}.weight").T)
        bias = self._bias(name)
        return self._op("Add", product, *bias) if bias else product

    def _bias(self, name: str) -> list[NDArray[np.float32]]:
        return [self._weight(f"{name}.bias")] if f"{name}.bias" in self._names else []

    def _weight(self, name: str) -> NDArray[np.float32]:
        if name not in self._names:
            raise ModelError(f"The weights have no {name!r}.")
        return np.asarray(self._tensors.get_tensor(self._names[name]), np.float32)

    def _op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Adds a node, with any arrays among its inputs as constants, and returns the name of its output."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = f"{kind}_{len(self._model.graph.node)}"
        self._model.graph.node.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> str:
        """An array that is used twice is stored once."""
        name = f"{array.dtype}{array.shape}_{sha256(array.tobytes()).hexdigest()[:16]}"
        if name not in self._stored:
            self._stored.add(name)
            self._model.graph.initializer.append(numpy_helper.from_array(array, name))
        return name
