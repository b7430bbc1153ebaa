"""Which model is meant, and where it is kept."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from boundary_core.errors import BoundaryError, MissingExtraError

# One vector for a text, or one for each token.
Head = Literal["embedding", "tokens"]

GRAPH_FILE = "model.onnx"
TOKENIZER_FILE = "tokenizer.json"
# Raise it when the graph changes, so that graphs built by an earlier release are not served.
_GRAPH_FORMAT = 1


class ModelError(BoundaryError):
    """A model is missing, damaged, or could not be fetched."""


@dataclass(frozen=True, slots=True)
class ModelSpec:
    """A model of the Hugging Face hub at one commit. If `sha256` is given, its weights must match."""

    repo: str
    revision: str
    head: Head
    sha256: str | None = None
    # Serves only the first so many layers of an encoder.
    layers: int | None = None
    # As the model's publisher states it, for `models fetch` to show.
    licence: str = field(default="not stated", compare=False)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", self.repo):
            raise ValueError(f"A model is named 'owner/name', not {self.repo!r}.")
        if not re.fullmatch(r"[0-9a-f]{40}", self.revision):
            raise ValueError(f"Pin {self.repo} to a commit of 40 hex digits, not {self.revision!r}.")
        if self.head not in get_args(Head):
            raise ValueError(f"The head must be one of {', '.join(get_args(Head))}, not {self.head!r}.")

    @property
    def version(self) -> str:
        return f"{self.repo.partition('/')[2]}@{self.revision[:8]}.{self._build}"

    @property
    def _build(self) -> str:
        return f"{_GRAPH_FORMAT}-{self.layers}layers" if self.layers else str(_GRAPH_FORMAT)

    def location(self, folder: Path | None = None) -> Path:
        name = f"{self.repo.replace('/', '--')}--{self.revision[:12]}-{self.head}-{self._build}"
        return (_default_folder() if folder is None else Path(folder)).expanduser().absolute() / name


def _default_folder() -> Path:
    if chosen := os.environ.get("BOUNDARY_GATE_MODELS"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "boundary-gate" / "models"


@contextmanager
def models_extra() -> Iterator[None]:
    """Wraps the imports of packages that the base install leaves out."""
    # Each library reads its setting as it loads, and a gate must not report to anyone.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        yield
    except ImportError as error:
        raise MissingExtraError("models") from error
