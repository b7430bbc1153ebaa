"""T5, as far as the first token of its reply. It never writes text."""

import numpy as np
from numpy.typing import NDArray

from boundary_core.graders.runtime.graphs.builder import FUSED, Builder
from boundary_core.graders.runtime.spec import Head

_LONGEST = 512


class T5(Builder):
    activation = ("feed_forward_proj", "gated-gelu")
    heads = ("reply",)

    def _output(self, head: Head) -> str:
        encoded = self._encoded()
        start = self._weight("shared.weight")[self._config["decoder_start_token_id"]]
        hidden = self._constant(start.reshape(1, 1, -1))
        for layer in range(self._config["num_decoder_layers"]):
            name = f"decoder.block.{layer}.layer"
            # A lone token can attend only to itself.
            value = self._dense(self._norm(hidden, f"{name}.0.layer_norm"), f"{name}.0.SelfAttention.v")
            hidden = self._op("Add", hidden, self._dense(value, f"{name}.0.SelfAttention.o"))
            hidden = self._feed_forward(self._consult(hidden, encoded, f"{name}.1"), f"{name}.2")
        return self._op("Flatten", self._dense(self._norm(hidden, "decoder.final_layer_norm"), "lm_head"))

    def _encoded(self) -> str:
        hidden, bias = self._look_up("shared.weight", "ids"), self._position_bias()
        for layer in range(self._config["num_layers"]):
            name = f"encoder.block.{layer}.layer"
            normed = self._norm(hidden, f"{name}.0.layer_norm")
            projections = [self._dense(normed, f"{name}.0.SelfAttention.{part}") for part in "qkv"]
            settings = {"domain": FUSED, "num_heads": self._config["num_heads"], "scale": 1.0}
            attended = self._op("MultiHeadAttention", *projections, "", "", bias, **settings)
            hidden = self._op("Add", hidden, self._dense(attended, f"{name}.0.SelfAttention.o"))
            hidden = self._feed_forward(hidden, f"{name}.1")
        return self._norm(hidden, "encoder.final_layer_norm")

    def _position_bias(self) -> str:
        positions = np.arange(_LONGEST)
        buckets = self._buckets(positions[None, :] - positions[:, None])
        length = self._op("Shape", "ids", start=1)
        used = self._op("Slice", buckets, np.zeros(2, np.int64), self._op("Concat", length, length, axis=0))
        table = self._weight("encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight")
        return self._op("Gather", table.T[None], used, axis=2)

    def _buckets(self, offsets: NDArray[np.int64]) -> NDArray[np.int32]:
        """Near offsets have a bucket each, and far ones share buckets that widen logarithmically."""
        each_way = self._config["relative_attention_num_buckets"] // 2
        near, distance = each_way // 2, np.abs(offsets)
        reach = np.log2(self._config["relative_attention_max_distance"] / near)
        far = near + (np.log2(np.maximum(distance, near) / near) / reach * (each_way - near)).astype(int)
        bucket = np.where(distance < near, distance, np.minimum(far, each_way - 1))
        return np.asarray(bucket + each_way * (offsets > 0), np.int32)

    def _consult(self, hidden: str, encoded: str, name: str) -> str:
        """Cross-attention, regrouped so that the key and value weights meet one token, not all."""
        heads, width = self._config["num_heads"], self._config["d_kv"]
        keys, values = (
            self._weight(f"{name}.EncDecAttention.{part}.weight").reshape(heads, width, -1) for part in "kv"
        )
        query = self._dense(self._norm(hidden, f"{name}.layer_norm"), f"{name}.EncDecAttention.q")
        probes = self._shaped(self._op("MatMul", self._shaped(query, heads, 1, -1), keys), 1, heads, -1)
        attention = self._op("Softmax", self._op("FusedMatMul", probes, encoded, domain=FUSED, transB=1))
        mixed = self._shaped(self._op("MatMul", attention, encoded), heads, 1, -1)
        attended = self._shaped(self._op("MatMul", mixed, values.transpose(0, 2, 1)), 1, 1, -1)
        return self._op("Add", hidden, self._dense(attended, f"{name}.EncDecAttention.o"))

    def _feed_forward(self, hidden: str, name: str) -> str:
        normed = self._norm(hidden, f"{name}.layer_norm")
        gate, linear = (self._dense(normed, f"{name}.DenseReluDense.wi_{half}") for half in "01")
        wide = self._op("Mul", self._op("FastGelu", gate, domain=FUSED), linear)
        # A few tokens reach values that would leave the others no bits, so each gets its own scale.
        peak = self._op("ReduceMax", self._op("Abs", wide), axes=[-1])
        peak = self._op("Max", peak, np.array(1e-6, np.float32))
        narrow = self._dense(self._op("Div", wide, peak), f"{name}.DenseReluDense.wo")
        return self._op("Add", hidden, self._op("Mul", narrow, peak))

    def _norm(self, source: str, name: str) -> str:
        epsilon = self._config["layer_norm_epsilon"]
        return self._op(
            "SimplifiedLayerNormalization", source, self._weight(f"{name}.weight"), epsilon=epsilon
        )

    def _shaped(self, source: str, *shape: int) -> str:
        return self._op("Reshape", source, np.array(shape, np.int64))
