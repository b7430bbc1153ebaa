"""The published ranker that training starts from, cut down to a size that can ship in the package."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from sklearn.cluster import KMeans
from tokenizers import Tokenizer

from boundary_core.graders.reader.tokens import TYPES, WORD_START
from lab.reader.network import WIDTH, Weights

BASE = "mixedbread-ai/mxbai-rerank-xsmall-v1"
REVISION = "b5c6e9da73abc3711f593f705371cdbe9e0fe422"

_PIECES = 28_000
_SPECIAL = 4


def shrunk(texts: Iterable[str]) -> tuple[Tokenizer, Weights]:
    """Two thirds of the ranker are its 128,000 word pieces. The commonest stay, and those of `texts`."""
    weights = _published()
    tokenizer, rows = _uncased(json.loads(_file("tokenizer.json").read_bytes()), texts)
    weights["codes"], weights["codebook"] = _coded(weights.pop("embeddings.word_embeddings.weight")[rows])
    weights["types"] = torch.zeros(TYPES, WIDTH)
    # Its own output becomes "it answers", and a new one says "they conflict".
    weights["classifier.weight"] = torch.cat([weights["classifier.weight"], torch.zeros(1, WIDTH)])
    weights["classifier.bias"] = torch.zeros(2)
    weights["marker.weight"], weights["marker.bias"] = torch.zeros(1, WIDTH), torch.zeros(1)
    return tokenizer, weights


def towards_base(weights: Weights, share: float) -> Weights:
    """Fine-tuning wears away what the ranker knew of relevance, and this brings much of it back."""
    published = _published()
    return {
        name: value.lerp(published[name], share) if name.startswith(("encoder.layer", "pooler")) else value
        for name, value in weights.items()
    }


def _published() -> Weights:
    stored = load_file(_file("model.safetensors"))
    return {name.removeprefix("deberta."): value.float() for name, value in stored.items()}


def _file(name: str) -> Path:
    return Path(hf_hub_download(BASE, name, revision=REVISION))


def _uncased(described: dict, texts: Iterable[str]) -> tuple[Tokenizer, list[int]]:
    """Each piece takes the vector of its commonest spelling, so "pto" is read as "PTO"."""
    first: dict[str, tuple[int, float]] = {}
    for row, (piece, score) in enumerate(described["model"]["vocab"]):
        if not piece.startswith("<0x"):
            first.setdefault(piece if row < _SPECIAL else piece.lower(), (row, score))

    def of(pieces: Iterable[str]) -> Tokenizer:
        model = described["model"] | {"vocab": [[piece, first[piece][1]] for piece in pieces]}
        lower = {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": False}
        lower |= {"strip_accents": True, "lowercase": True}
        normalizer = {"type": "Sequence", "normalizers": [{"type": "NFKC"}, lower]}
        changed = {"model": model, "normalizer": normalizer, "added_tokens": [], "padding": None}
        changed |= {"truncation": None}
        return Tokenizer.from_str(json.dumps(described | changed))

    whole = of(first)
    used = Counter(piece for text in texts for piece in {*whole.encode(text).tokens})

    def is_needed(piece: str) -> bool:
        is_letter = len(piece.removeprefix(WORD_START)) < 2 and piece.lstrip(WORD_START).isascii()
        return is_letter or first[piece][0] < _SPECIAL or used[piece] > 1

    # The pieces are listed from the commonest down.
    chosen = {*sorted(first, key=lambda piece: not is_needed(piece))[:_PIECES]}
    # A marker of the frame must not be reachable from somebody's text, and no text has capitals by now.
    kept = [piece for piece in first if piece in chosen]
    return of(kept), [first[piece][0] for piece in kept]


def _coded(vectors: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """One byte for each two numbers. Scale and mean can go, because the first step normalises them."""
    pairs = torch.nn.functional.layer_norm(vectors, [WIDTH]).view(-1, 2).numpy()
    clusters = KMeans(256, random_state=0).fit(pairs[::53])
    codes = clusters.predict(pairs).astype(np.uint8).reshape(len(vectors), -1)
    return torch.from_numpy(codes), torch.from_numpy(clusters.cluster_centers_)
