"""What a detector reports. The asker sees `detail`, so it is a sentence that quotes only a few words."""

from collections.abc import Sequence

from boundary_core.graders.base import Measurement

_ASKED_FOR = {"approval": "approval", "choice": "a choice", "judgment": "a verdict"}
_QUOTED_WORDS = 4
_QUOTED_CHARACTERS = 40


def request(score: float, kind: str, words: Sequence[str]) -> Measurement:
    quoted = " ".join(words[:_QUOTED_WORDS]).replace(" ,", ",")[:_QUOTED_CHARACTERS].rstrip(", ")
    return Measurement(score, kind, f'It reads as a request for {_ASKED_FOR[kind]}: "{quoted}".')


def like_an_example(kind: str) -> Measurement:
    return Measurement(1.0, kind, "It is like one of the policy's examples of a request for a decision.")


def unreadable(languages: str) -> Measurement:
    return Measurement(0.0, "unreadable", f"Questions can be checked in {languages}.")
