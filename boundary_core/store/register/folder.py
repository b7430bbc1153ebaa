"""A folder of documents with one subfolder a corpus, and the sources that loaders give its files."""

import os
from collections.abc import Iterator
from hashlib import file_digest
from pathlib import Path
from typing import NamedTuple

from boundary_core.metadata.names import canonical
from boundary_core.policy import Policy
from boundary_core.store.register.values import RegisterError

_LITTER = frozenset({"thumbs.db", "desktop.ini", "__macosx"})


class File(NamedTuple):
    path: Path
    source: str
    corpus: str | None  # None for a file that lies in no subfolder
    digest: str


class Folder:
    """Reads every file once. What stands in the way of that is in `problems`."""

    def __init__(self, root: Path, prefix: str | None, policy: Policy | None) -> None:
        if not root.is_dir():
            raise RegisterError(f"{root} is not a folder.")
        self.root, self.prefix = root, _prefix_of(root, prefix, policy)
        self.problems: list[str] = []
        self.corpora = {canonical(p.name.strip()): p for p in self._children(root) if p.is_dir()}
        self.files = list(self._walk(root))
        self.problems = list(dict.fromkeys(self.problems))

    def _children(self, folder: Path) -> list[Path]:
        try:
            paths = sorted(folder.iterdir())
        except OSError as error:
            self.problems.append(f"{folder} cannot be read: {error.strerror}.")
            return []
        return [p for p in paths if not p.name.startswith((".", "~$")) and p.name.lower() not in _LITTER]

    def _walk(self, folder: Path) -> Iterator[File]:
        for path in self._children(folder):
            try:
                if path.is_dir() and not path.is_symlink():
                    yield from self._walk(path)
                elif file := self._read(path):
                    yield file
            except OSError as error:
                self.problems.append(f"{path} cannot be read: {error.strerror}.")

    def _read(self, path: Path) -> File | None:
        parts = path.relative_to(self.root).parts
        corpus = canonical(parts[0].strip()) if len(parts) > 1 else None
        claimed, dashes, _ = path.name.partition("--")
        if not path.is_file():
            self.problems.append(f"{path} is neither a file nor a real folder.")
        elif path.is_symlink() and not path.resolve().is_relative_to(self.root.resolve() / parts[0]):
            self.problems.append(f"{path} is a link that leads out of its corpus.")
        elif dashes and claimed in self.corpora and claimed != corpus:
            self.problems.append(f"{path} is named for the corpus {claimed!r}, and lies outside it.")
        else:
            with path.open("rb") as file:
                digest = file_digest(file, "sha256").hexdigest()
            separator = self.prefix[-1] if self.prefix.endswith(("/", "\\")) else os.sep
            return File(path, canonical((self.prefix + separator.join(parts)).strip()), corpus, digest)
        return None


def _prefix_of(root: Path, given: str | None, policy: Policy | None) -> str:
    """LangChain's loaders keep the folder as it was typed. LlamaIndex's make it absolute, in `file_path`."""
    if given is None:
        absolute = policy and policy.documents.source.field == "file_path"
        return str((root.absolute() if absolute else root) / "_")[:-1]
    return joinable(given)


def joinable(prefix: str) -> str:
    if not prefix or prefix.endswith(("/", "\\")):
        return prefix
    return prefix + ("\\" if "\\" in prefix else "/")
