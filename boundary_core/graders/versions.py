"""Ties a grader's recorded version to everything that its scores depend on."""

from functools import cache
from hashlib import sha256
from pathlib import Path

_TEXT = Path(__file__).parents[1] / "text"
_SHARED = (_TEXT / "normalise.py", _TEXT / "terms.py")
_SCORING = (".py", ".json", ".txt", ".npy", ".npz", ".onnx")


@cache
def fingerprint(*paths: Path) -> str:
    """A digest of the code and weights in these files and folders, and of the normaliser and stemmer."""
    digest = sha256()
    for path in (*_SHARED, *paths):
        inside = (file for file in path.rglob("*") if file.suffix in _SCORING)
        for file in sorted(inside, key=Path.as_posix) if path.is_dir() else [path]:
            # Git may rewrite line endings on checkout.
            digest.update(sha256(file.read_bytes().replace(b"\r\n", b"\n")).digest())
    return digest.hexdigest()[:8]
