"""What lets the quick start run with no key and no download. None of it is part of the gate."""

import re
from zlib import crc32

import yaml

PROMPT = "Passages:\n{passages}\n\nAnswer from the passages alone. Question: {question}"

_DIMENSIONS = 2048
_COMMON = {"and", "are", "can", "does", "for", "from", "how", "the", "what", "who", "with", "you", "your"}


def embed(text: str) -> list[float]:
    """Stands in for an embedding model: texts are near when they share words."""
    vector = [0.0] * _DIMENSIONS
    for word in set(re.findall(r"\w{3,}", text.lower())) - _COMMON:
        vector[crc32(word.removesuffix("s").encode()) % _DIMENSIONS] = 1.0
    return [0.01, *vector]  # never all zeros, which has no direction


def quote(prompt: str) -> str:
    """Stands in for a chat model: it quotes the first passage that it is given."""
    first = prompt.removeprefix("Passages:\n").split("\n\n")[0]
    return f'"{" ".join(first.split())}"'


def split_front_matter(page: str) -> tuple[dict[str, object], str]:
    """Loaders leave front matter in the text, where only a page's first chunk would keep it."""
    match = re.match(r"\ufeff?---\s*\n(.*?)\n---\s*\n", page, re.DOTALL)
    # BaseLoader keeps values as they were typed: version 1.10 is not 1.1.
    fields = yaml.load(match[1], yaml.BaseLoader) if match else None
    return (fields, page[match.end() :]) if match and isinstance(fields, dict) else ({}, page)
