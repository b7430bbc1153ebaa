"""The model, a DeBERTa encoder, in PyTorch and arranged to train quickly on a processor."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from boundary_core.graders.reader.tokens import Input

LAYERS, HEADS, WIDTH, EPSILON = 12, 6, 384, 1e-7
# The first layers are left as they were published, which saves a quarter of the work.
FROZEN_LAYERS = 4
# A score is the sum of three products: word with word, word with distance, and distance with word.
SCALE = (3 * WIDTH / HEADS) ** -0.5

Weights = dict[str, Tensor]


class Output(NamedTuple):
    # For each input, the logits of "it answers" and "they conflict".
    verdicts: Tensor
    # For each input, the logit that each token is in the answer.
    marks: Sequence[Tensor]


def is_trained(name: str) -> bool:
    if name.startswith("encoder.layer."):
        return int(name.split(".")[2]) >= FROZEN_LAYERS
    return name.startswith(("types", "pooler", "classifier", "marker"))


def distance_rows(longest: int) -> Tensor:
    """The row of the position table for each distance within an input, from the most negative up."""
    distances = torch.arange(1 - longest, longest)
    # Beyond 128 tokens, distances share rows.
    far = 128 + (127 * (distances.abs().clamp(min=128) / 128).log() / math.log(511 / 128)).ceil().long()
    return (256 + torch.where(distances.abs() > 128, far * distances.sign(), distances)).clamp(0, 511)


class _ByPosition(torch.autograd.Function):
    """From a score for each token and distance, the score for each pair of tokens."""

    @staticmethod
    def band(scores: Tensor) -> Tensor:
        heads, length, distances = scores.shape
        return scores.as_strided((heads, length, length), (length * distances, distances - 1, 1), length - 1)

    @staticmethod
    def forward(context: Any, scores: Tensor) -> Tensor:
        context.shape = scores.shape
        return _ByPosition.band(scores)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        # PyTorch's own rule allows for a view that overlaps itself, and is slow.
        whole = gradient.new_zeros(context.shape)
        _ByPosition.band(whole).copy_(gradient)
        return whole


def run(weights: Weights, inputs: Sequence[Input]) -> Output:
    """The inputs are laid end to end, so that no time goes on padding."""
    lengths = [len(each.ids) for each in inputs]
    ids = torch.tensor([token for each in inputs for token in each.ids])
    types = torch.tensor([kind for each in inputs for kind in each.types])
    firsts, longest = torch.tensor([0, *lengths[:-1]]).cumsum(0), max(lengths)

    def dense(source: Tensor, name: str) -> Tensor:
        return functional.linear(source, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def norm(source: Tensor, name: str) -> Tensor:
        return functional.layer_norm(
            source, [WIDTH], weights[f"{name}.weight"], weights[f"{name}.bias"], EPSILON
        )

    def by_head(source: Tensor) -> Tensor:
        return source.view(-1, HEADS, WIDTH // HEADS).transpose(0, 1)

    def attend(hidden: Tensor, name: str) -> Tensor:
        with torch.no_grad():
            far_keys = by_head(dense(distances.flip(0), f"{name}.key_proj")).mT
            far_queries = by_head(dense(distances, f"{name}.query_proj") * SCALE).mT
        queries = by_head(dense(hidden, f"{name}.query_proj") * SCALE).split(lengths, 1)
        keys, values = (
            by_head(dense(hidden, f"{name}.{x}_proj")).split(lengths, 1) for x in ("key", "value")
        )
        parts = []
        for query, key, value, length in zip(queries, keys, values, lengths, strict=True):
            near = slice(longest - length, longest + length - 1)
            placed = _ByPosition.apply(query @ far_keys[..., near])
            placed = placed + _ByPosition.apply(key @ far_queries[..., near]).mT
            parts.append((placed.baddbmm(query, key.mT).softmax(-1) @ value).transpose(0, 1))
        return torch.cat(parts).flatten(1)

    hidden = norm(weights["codebook"][weights["codes"][ids].long()].flatten(1), "embeddings.LayerNorm")
    distances = norm(weights["encoder.rel_embeddings.weight"], "encoder.LayerNorm")[distance_rows(longest)]
    for layer in range(LAYERS):
        name = f"encoder.layer.{layer}"
        if layer == FROZEN_LAYERS:
            hidden = hidden + functional.embedding(types, weights["types"])
        attended = attend(hidden, f"{name}.attention.self")
        if layer == LAYERS - 1:  # Only the first token goes further.
            marks = dense(hidden, "marker")[:, 0].split(lengths)
            hidden, attended = hidden[firsts], attended[firsts]
        hidden = hidden + dense(attended, f"{name}.attention.output.dense")
        hidden = norm(hidden, f"{name}.attention.output.LayerNorm")
        wide = functional.gelu(dense(hidden, f"{name}.intermediate.dense"))
        hidden = norm(hidden + dense(wide, f"{name}.output.dense"), f"{name}.output.LayerNorm")
    return Output(dense(functional.gelu(dense(hidden, "pooler.dense")), "classifier"), marks)
