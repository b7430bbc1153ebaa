"""Writes trained weights as the folder that the graders load."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from onnx import ModelProto, TensorProto
from onnx.external_data_helper import set_external_data
from safetensors import safe_open
from safetensors.torch import save_file
from tokenizers import Tokenizer

from boundary_core.graders.reader.ranking import CODEBOOK_FILE, CODES_FILE
from boundary_core.graders.runtime.graphs.builder import FUSED, Builder
from boundary_core.graders.runtime.spec import GRAPH_FILE, TOKENIZER_FILE, Head
from lab.reader.network import EPSILON, FROZEN_LAYERS, HEADS, LAYERS, SCALE, WIDTH, Weights, distance_rows

_LONGEST = 512


def export(tokenizer: Tokenizer, weights: Weights, folder: Path, *, quantise: bool = True) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "model.safetensors")
        save_file({name: value.detach().contiguous() for name, value in weights.items()}, file)
        with safe_open(file, framework="numpy") as tensors:
            graph = Deberta({}, tensors, quantise).model("tokens")
    np.save(folder / CODEBOOK_FILE, weights["codebook"].numpy())
    _keep_apart(graph, weights["codes"].numpy(), folder / CODES_FILE)
    (folder / GRAPH_FILE).write_bytes(graph.SerializeToString())
    tokenizer.save(str(folder / TOKENIZER_FILE), pretty=False)
    return folder


def _keep_apart(graph: ModelProto, array: np.ndarray, file: Path) -> None:
    """The reader ranks passages by the words' vectors, so it and the graph read them from one file."""
    np.save(file, array)
    stored = next(each for each in graph.graph.initializer if tuple(each.dims) == array.shape)
    set_external_data(stored, file.name, offset=file.stat().st_size - array.nbytes, length=array.nbytes)
    stored.ClearField("raw_data")


def _ints(*values: int) -> np.ndarray:
    return np.array(values, np.int64)


class Deberta(Builder):
    """`network.run` as a graph. Its output is the two verdicts, followed by each token's mark."""

    def _output(self, head: Head) -> str:
        codes = self._op("Gather", self._tensors.get_tensor("codes"), "ids")
        pairs = self._op("Gather", self._weight("codebook"), self._op("Cast", codes, to=TensorProto.INT64))
        hidden = self._norm(self._op("Reshape", pairs, _ints(1, -1, WIDTH)), "embeddings.LayerNorm")
        self._length = self._op("Shape", "ids", start=1)
        # One distance more than is needed, so that cutting the scores' rows one shorter shifts each by one.
        start, end = (self._op(sign, _ints(_LONGEST), self._length) for sign in ("Sub", "Add"))
        rows = distance_rows(_LONGEST).numpy()
        self._rows = [self._op("Slice", each, start, end) for each in (rows, rows[::-1])]
        table = self._look_up("encoder.rel_embeddings.weight", self._constant(np.arange(_LONGEST)))
        self._distances = self._norm(table, "encoder.LayerNorm")
        for layer in range(LAYERS):
            name = f"encoder.layer.{layer}"
            if layer == FROZEN_LAYERS:
                hidden = self._op("Add", hidden, self._op("Gather", self._weight("types"), "types"))
            attended = self._attend(hidden, f"{name}.attention.self")
            if layer == LAYERS - 1:
                marks = self._exact_dense(hidden, "marker")
                hidden, attended = (
                    self._op("Slice", x, _ints(0), _ints(1), _ints(1)) for x in (hidden, attended)
                )
            hidden = self._op("Add", hidden, self._dense(attended, f"{name}.attention.output.dense"))
            hidden = self._norm(hidden, f"{name}.attention.output.LayerNorm")
            wide = self._op("Gelu", self._dense(hidden, f"{name}.intermediate.dense"), domain=FUSED)
            hidden = self._op("Add", hidden, self._dense(wide, f"{name}.output.dense"))
            hidden = self._norm(hidden, f"{name}.output.LayerNorm")
        pooled = self._op("Gelu", self._dense(hidden, "pooler.dense"), domain=FUSED)
        verdicts = self._exact_dense(pooled, "classifier")
        return self._op("Concat", self._op("Flatten", verdicts), self._op("Flatten", marks), axis=1)

    def _attend(self, hidden: str, name: str) -> str:
        query, key, value = (self._dense(hidden, f"{name}.{part}_proj") for part in ("query", "key", "value"))
        ascending, descending = self._rows
        by_query = self._placed(query, f"{name}.key_proj", descending)
        by_key = self._op("Transpose", self._placed(key, f"{name}.query_proj", ascending), perm=[0, 1, 3, 2])
        placed = self._op("Add", by_query, by_key)
        return self._op(
            "MultiHeadAttention",
            query,
            key,
            value,
            "",
            "",
            placed,
            domain=FUSED,
            num_heads=HEADS,
            scale=SCALE,
        )

    def _placed(self, tokens: str, projection: str, rows: str) -> str:
        """Each token's product with its distance from each other token."""
        # ONNX Runtime works out this table as it loads, and holds every step's result meanwhile.
        factors = self._distances, self._restored(projection), *self._bias(projection)
        table = self._by_head(self._op("Gemm", *factors, alpha=SCALE, beta=SCALE))
        near = self._op("Gather", table, rows, axis=1)
        scores = self._op("FusedMatMul", self._by_head(tokens), near, domain=FUSED, transB=1)
        start = self._op("Sub", self._length, _ints(1))
        shifted = self._op("Slice", self._op("Flatten", scores), start, _ints(-1), _ints(1))
        shape = self._op("Concat", _ints(1, HEADS), self._length, _ints(-1), axis=0)
        return self._op("Slice", self._op("Reshape", shifted, shape), _ints(0), self._length, _ints(3))

    def _by_head(self, source: str) -> str:
        heads = self._op("Reshape", source, _ints(-1, HEADS, WIDTH // HEADS))
        return self._op("Transpose", heads, perm=[1, 0, 2])

    def _restored(self, name: str) -> str | np.ndarray:
        """A layer's matrix in floats, from the bytes that are stored already."""
        if not self._quantise:
            return self._weight(f"{name}.weight").T
        matrix, scale = self._quantised_matrix(name)
        return self._op("Mul", self._op("Cast", matrix, to=TensorProto.FLOAT), scale)

    def _norm(self, source: str, name: str) -> str:
        gain, bias = self._weight(f"{name}.weight"), self._weight(f"{name}.bias")
        return self._op("LayerNormalization", source, gain, bias, epsilon=EPSILON)
