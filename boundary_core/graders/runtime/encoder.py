"""A model, loaded once for all the graders that use it."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from boundary_core.graders.cancellation import raise_if_cancelled
from boundary_core.graders.runtime.fetching import is_ready
from boundary_core.graders.runtime.spec import GRAPH_FILE, TOKENIZER_FILE, ModelError, ModelSpec, models_extra

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from tokenizers import Encoding

# The code here is part of what a model grader's version stands for.
RUNTIME = Path(__file__).parent

_FETCH = "run: boundary-gate models fetch --policy FILE"
_SURROGATE = re.compile("[\ud800-\udfff]")

_loaded: WeakValueDictionary[Path, Encoder] = WeakValueDictionary()
_loading = Lock()


def load(spec: ModelSpec, folder: Path | None = None) -> Encoder:
    """A model that `fetch` has readied."""
    location = spec.location(folder)
    require_runtime()
    if not is_ready(location):
        raise ModelError(f"The model {spec.repo} is not in {location.parent}. To get it, {_FETCH}")
    return load_folder(location, remedy=f"Delete that folder and {_FETCH}")


def load_folder(location: Path, remedy: str) -> Encoder:
    """The graph and tokenizer in a folder. If they are damaged, the error ends with `remedy`."""
    with _loading:
        encoder = _loaded.get(location)
        if encoder is None:
            encoder = _loaded[location] = Encoder(location, remedy)
        return encoder


def require_runtime() -> None:
    """Raises MissingExtraError unless this installation can run a model."""
    with models_extra():
        import onnxruntime  # type: ignore[import-untyped]
        import tokenizers  # noqa: F401

    onnxruntime.disable_telemetry_events()


class Encoder:
    """A tokenizer and a graph, which any number of threads may share, and which survive a fork."""

    def __init__(self, location: Path, remedy: str) -> None:
        require_runtime()
        from tokenizers import Tokenizer

        self._graph, self._threads = location / GRAPH_FILE, _threads()
        try:
            self.tokenizer = Tokenizer.from_file(str(location / TOKENIZER_FILE))
            self._session = _open(self._graph, self._threads)
        except Exception as error:  # Neither library has a base class for its errors.
            raise ModelError(f"Cannot load {location}: {error}\n{remedy}") from error
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        # "[SEP]" or "</s>" in somebody's text is text.
        self.tokenizer.encode_special_tokens = True
        # The special tokens that stand before and after a text.
        self._frame = self.tokenizer.encode("").ids

    def tokenize(self, text: str) -> Encoding:
        """All of the text, with character offsets and without special tokens."""
        return self.tokenizer.encode(_SURROGATE.sub("\ufffd", text), add_special_tokens=False)

    def run(self, ids: Sequence[int]) -> NDArray[np.float32]:
        """The head's output for a text of at most 510 token ids."""
        first, last = self._frame
        return self.run_framed([first, *ids, last], [0] * (len(ids) + 2))

    def run_framed(self, ids: Sequence[int], types: Sequence[int]) -> NDArray[np.float32]:
        """`run`, for ids that hold their special tokens already."""
        import numpy as np

        raise_if_cancelled()
        if self._session is None:
            with _loading:
                self._session = self._session or _open(self._graph, self._threads)
        feed = {"ids": np.array([ids], np.int64), "types": np.array([types], np.int64)}
        output: NDArray[np.float32] = self._session.run(None, feed)[0][0]
        return output

    def abandon_session(self) -> None:
        """For a forked child, which has the session but not its threads."""
        if self._session is not None:
            # Freeing it, even at exit, would wait for those threads for ever. So it is never freed.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._session))
            self._session = None


def _open(graph: Path, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Threads that spin while idle would take the cores from the next model and from the host.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # A memory plan is kept for each input length, and almost every input has a new one.
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])


def _threads() -> int:
    """Zero leaves it to ONNX Runtime, which takes every core."""
    chosen = os.environ.get("BOUNDARY_GATE_THREADS") or "0"
    if not chosen.isdecimal():
        raise ModelError(f"BOUNDARY_GATE_THREADS must be a whole number, not {chosen!r}.")
    return int(chosen)


def _start_afresh_after_fork() -> None:
    global _loading
    _loading = Lock()  # A thread of the parent may have held it.
    for encoder in _loaded.values():
        encoder.abandon_session()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh_after_fork)
