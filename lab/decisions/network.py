"""Fits the network of `model`, in NumPy alone."""

from zlib import crc32

import numpy as np

from boundary_core.graders.decisions.network import KINDS, sentences, token_states
from boundary_core.text.normalise import reveal

_BARE, _MISTYPED, _SLIPS = 0.33, 0.2, 0.25
# Other languages are a small part of the text, so each of their messages counts for more.
_FOREIGN = 2.5
_NETWORKS = 3
_CUES, _HIDDEN = 128, 64
_EPOCHS, _BATCH = 6, 32
_RATE, _DECAY, _DROPOUT, _SMOOTHING = 2e-3, 0.1, 0.2, 0.02


def retyped(cases):
    """Model-written messages as typed in a hurry. Otherwise style gives the label away."""
    for case in cases:
        # Seeded by its own words, so that adding a line to the text changes no other.
        random = np.random.default_rng(crc32(case.query.encode()))
        chance = random.random() if case.source == "written" else 1
        if chance < _BARE:
            yield case._replace(query=case.query.lower().rstrip("?.？。").lstrip("¿"))
        elif chance < _BARE + _MISTYPED and case.language == "en":
            yield case._replace(query=_mistyped(case.query.lower(), random))


def _mistyped(text, random):
    words = text.split()
    for n, word in enumerate(words):
        if len(word) > 3 and random.random() < _SLIPS:
            at = random.integers(1, len(word) - 1)
            swapped_or_dropped = word[at + 1] + word[at] * random.integers(2)
            words[n] = word[:at] + swapped_or_dropped + word[at + 2 :]
    return " ".join(words)


def encode(encoder, case):
    parts = sentences(reveal(case.query))
    return [states.astype(np.float16) for part in parts for states in token_states(encoder, part)]


def _step(w, messages, labels, kinds, weights, random):
    """The gradient for one batch. A message scores as its highest sentence, so only that one is corrected."""
    pieces = [piece for message in messages for piece in message]
    lengths = np.array([len(piece) for piece in pieces])
    starts = np.cumsum(lengths) - lengths
    piece_of = np.repeat(np.arange(len(pieces)), lengths)

    def kept(*shape):
        return (random.random(shape, np.float32) > _DROPOUT) / np.float32(1 - _DROPOUT)

    states = np.concatenate(pieces) * kept(len(pieces), pieces[0].shape[1])[piece_of]
    cues = np.maximum(states @ w["cues"] + w["cues_bias"], 0)
    peak, share = np.maximum.reduceat(cues, starts), (1 / lengths[:, None]).astype(np.float32)
    mask = kept(len(pieces), 2 * _CUES)
    pooled = np.hstack([peak, np.add.reduceat(cues, starts) * share]) * mask
    hidden = np.maximum(pooled @ w["hidden"] + w["hidden_bias"], 0)
    output = hidden @ w["output"] + w["output_bias"]

    d_output, first = np.zeros_like(output), 0
    for message, label, kind, weight in zip(messages, labels, kinds, weights, strict=True):
        best = first + output[first : first + len(message), 0].argmax()
        first += len(message)
        d_output[best, 0] = weight * (1 / (1 + np.exp(-output[best, 0])) - abs(label - _SMOOTHING))
        if label:
            chances = np.exp(output[best, 1:] - output[best, 1:].max())
            d_output[best, 1:] = (chances / chances.sum() - (np.arange(len(KINDS)) == kind)) / 2
    d_hidden = d_output @ w["output"].T * (hidden > 0)
    d_peak, d_mean = np.hsplit(d_hidden @ w["hidden"].T * mask, 2)
    d_cues = (d_peak[piece_of] * (cues == peak[piece_of]) + (d_mean * share)[piece_of]) * (cues > 0)
    layers = {"cues": (states, d_cues), "hidden": (pooled, d_hidden), "output": (hidden, d_output)}
    return {name: given.T @ error for name, (given, error) in layers.items()} | {
        f"{name}_bias": error.sum(axis=0) for name, (_, error) in layers.items()
    }


def _train(cases, messages, seed):
    random = np.random.default_rng(seed)
    shapes = {
        "cues": (messages[0][0].shape[1], _CUES),
        "hidden": (2 * _CUES, _HIDDEN),
        "output": (_HIDDEN, 1 + len(KINDS)),
    }
    w = {
        name: (random.uniform(-1, 1, shape) / shape[0] ** 0.5).astype(np.float32)
        for name, shape in shapes.items()
    }
    w |= {f"{name}_bias": np.zeros(shape[1], np.float32) for name, shape in shapes.items()}
    labels = np.array([case.is_request for case in cases], int)
    kinds = np.array([KINDS.index(case.kind) if case.is_request else -1 for case in cases])
    weights = np.array(
        [(1 + case.is_request / 2) * (1 if case.language == "en" else _FOREIGN) for case in cases]
    )
    batches = [
        batch
        for _ in range(_EPOCHS)
        for batch in np.array_split(random.permutation(len(cases)), len(cases) // _BATCH)
    ]
    # AdamW, with a rate that rises and then falls.
    mean, square = dict.fromkeys(w, 0.0), dict.fromkeys(w, 0.0)
    for step, batch in enumerate(batches, 1):
        rate = _RATE * min(step / len(batches) / 0.2, (1 - step / len(batches)) / 0.8)
        gradient = _step(w, [messages[n] for n in batch], labels[batch], kinds[batch], weights[batch], random)
        for name, slope in gradient.items():
            mean[name] = 0.9 * mean[name] + 0.1 * slope
            square[name] = 0.999 * square[name] + 0.001 * slope**2
            size = np.sqrt(square[name] / (1 - 0.999**step)) + 1e-6
            w[name] -= rate * (mean[name] / size + _DECAY * w[name])
    return w


def fit(cases, encoded, networks=_NETWORKS):
    cases, encoded = zip(*(pair for pair in zip(cases, encoded, strict=True) if pair[1]), strict=True)
    sample = np.concatenate([piece for message in encoded[::5] for piece in message]).astype(np.float32)
    centre, spread = sample.mean(axis=0), sample.std(axis=0)
    messages = [[(piece - centre) / spread for piece in message] for message in encoded]
    trained = [_train(cases, messages, seed) for seed in range(networks)]
    weights = {name: np.stack([network[name] for network in trained]) for name in trained[0]}
    weights |= {"centre": centre, "spread": spread}
    return {name: np.asarray(values, np.float16) for name, values in weights.items()}
