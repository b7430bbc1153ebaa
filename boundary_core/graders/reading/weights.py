"""A fitted logistic model over named signals."""

import json
from collections.abc import Mapping, Sequence
from hashlib import sha256
from math import tanh
from pathlib import Path

from boundary_core.graders.runtime import ModelSpec


class Weights:
    def __init__(self, path: Path) -> None:
        self._weights: dict[str, float] = json.loads(path.read_bytes())

    def version(self, design: int, models: Sequence[ModelSpec]) -> str:
        """Changes by itself with the weights and the models. Raise `design` when the code changes scores."""
        parts = json.dumps([self._weights, [model.version for model in models]], sort_keys=True)
        return f"model-{design}.{sha256(parts.encode()).hexdigest()[:8]}"

    def probability(self, signals: Mapping[str, float]) -> float:
        log_odds = self._weights["bias"] + sum(self._weights[name] * value for name, value in signals.items())
        return (1 + tanh(log_odds / 2)) / 2
