"""A BERT encoder."""

import numpy as np

from boundary_core.graders.runtime.graphs.builder import FUSED, Builder
from boundary_core.graders.runtime.spec import Head


class Bert(Builder):
    def _output(self, head: Head) -> str:
        hidden = self._embeddings()
        for layer in range(self._config["num_hidden_layers"]):
            hidden = self._layer(hidden, f"encoder.layer.{layer}")
        return hidden if head == "tokens" else self._op("ReduceMean", hidden, axes=[1], keepdims=0)

    def _embeddings(self) -> str:
        tokens = self._look_up("embeddings.word_embeddings.weight", "ids")
        positions = self._weight("embeddings.position_embeddings.weight")
        used = self._op("Slice", positions, np.zeros(1, np.int64), self._op("Shape", "ids", start=1))
        types = self._op("Gather", self._weight("embeddings.token_type_embeddings.weight"), "types")
        return self._add_and_norm(self._op("Add", tokens, used), types, "embeddings.LayerNorm")

    def _layer(self, hidden: str, name: str) -> str:
        query, key, value = (
            self._dense(hidden, f"{name}.attention.self.{x}") for x in ("query", "key", "value")
        )
        heads = self._config["num_attention_heads"]
        attended = self._op("MultiHeadAttention", query, key, value, domain=FUSED, num_heads=heads)
        attended = self._dense(attended, f"{name}.attention.output.dense")
        hidden = self._add_and_norm(attended, hidden, f"{name}.attention.output.LayerNorm")
        wide = self._op("Gelu", self._dense(hidden, f"{name}.intermediate.dense"), domain=FUSED)
        return self._add_and_norm(
            self._dense(wide, f"{name}.output.dense"), hidden, f"{name}.output.LayerNorm"
        )

    def _add_and_norm(self, left: str, right: str, name: str) -> str:
        gain, bias = self._weight(f"{name}.weight"), self._weight(f"{name}.bias")
        total = self._op("Add", left, right)
        return self._op("LayerNormalization", total, gain, bias, epsilon=self._config["layer_norm_eps"])
