"""Reads the lab's data files."""

import json
from pathlib import Path
from typing import Any


def lines_of(path: Path) -> list[str]:
    # `splitlines` would also cut at a separator, such as U+2028, that JSON may hold as it is.
    return [line for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]


def rows_of(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in lines_of(path)]
