"""The default token count, which needs no vocabulary. It is an estimate that leans high."""

import re

_PIECE = re.compile(r"[A-Z]?[a-z]{1,5}|[A-Z]{1,2}|\.{1,3}| {2,4}|[^ ]")
# No word is this long, and tokenizers split such runs far more finely than they split words.
_RUN = re.compile(r"[A-Za-z]{24,}")
_WIDE = re.compile(r"[\u0800-\U0010ffff]")
_ASTRAL = re.compile(r"[\U00010000-\U0010ffff]")


def count_tokens(text: str) -> int:
    rest, runs = _RUN.subn("_", text)
    count = _PIECE.subn("", rest)[1] + (len(text) - len(rest) if runs else 0)
    if not text.isascii():  # A Chinese or Thai character often takes two tokens, and an emoji three.
        count += _WIDE.subn("", text)[1] + _ASTRAL.subn("", text)[1]
    return count
