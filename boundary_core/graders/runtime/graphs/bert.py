"""BERT and RoBERTa encoders."""

import numpy as np

from boundary_core.graders.runtime.graphs.builder import FUSED, Builder
from boundary_core.graders.runtime.spec import Head


class Bert(Builder):
    activation = ("hidden_act", "gelu")
    heads = ("embedding", "tokens", "span", "classes")

    def _output(self, head: Head) -> str:
        hidden = self._embeddings()
        layers = self._config["num_hidden_layers"]
        for layer in range(layers):
            # A classifier reads only the first token, so its last layer need not work out the others.
            shortened = head == "classes" and layer == layers - 1
            hidden = self._layer(hidden, f"encoder.layer.{layer}", first_token_only=shortened)
        return self._head(hidden, head)

    def _embeddings(self) -> str:
        tokens = self._look_up("embeddings.word_embeddings.weight", "ids")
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
        attended = self._op("MultiHeadAttention", query, key, value, domain=FUSED, num_heads=heads)
        attended = self._dense(attended, f"{name}.attention.output.dense")
        hidden = self._add_and_norm(attended, hidden, f"{name}.attention.output.LayerNorm")
        wide = self._op("Gelu", self._dense(hidden, f"{name}.intermediate.dense"), domain=FUSED)
        return self._add_and_norm(
            self._dense(wide, f"{name}.output.dense"), hidden, f"{name}.output.LayerNorm"
        )

    def _head(self, hidden: str, head: Head) -> str:
        if head == "tokens":
            return hidden
        if head == "embedding":
            return self._op("ReduceMean", hidden, axes=[1], keepdims=0)
        if head == "span":
            return self._exact_dense(hidden, "qa_outputs")
        bert = self._config["model_type"] == "bert"
        pooler, classifier = (
            ("pooler.dense", "classifier") if bert else ("classifier.dense", "classifier.out_proj")
        )
        first_token = self._op("Gather", hidden, np.array(0, np.int64), axis=1)
        return self._exact_dense(self._op("Tanh", self._exact_dense(first_token, pooler)), classifier)

    def _add_and_norm(self, left: str, right: str, name: str) -> str:
        gain, bias = self._weight(f"{name}.weight"), self._weight(f"{name}.bias")
        total = self._op("Add", left, right)
        return self._op("LayerNormalization", total, gain, bias, epsilon=self._config["layer_norm_eps"])
