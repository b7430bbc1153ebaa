"""The multilingual detector of decision requests."""

from __future__ import annotations

from collections.abc import Sequence
from math import exp
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from boundary_core.evidence import Evidence
from boundary_core.graders.base import Measurement
from boundary_core.graders.decisions import fitted, wording
from boundary_core.graders.decisions.english import load_english
from boundary_core.graders.decisions.examples import Examples
from boundary_core.graders.decisions.multilingual import READABLE, load_identifier
from boundary_core.graders.decisions.network import ENCODER, Impression, Network, sentences, token_states
from boundary_core.graders.runtime import ModelSpec
from boundary_core.graders.runtime.encoder import RUNTIME, load
from boundary_core.graders.versions import fingerprint
from boundary_core.text.normalise import reveal

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MODELS: tuple[ModelSpec, ...] = (ENCODER,)

_NO_ASK = -30.0
# In English, the grammar and the network err on different questions.
_GRAMMAR_SHARE = 0.4
# These come off the log odds. In other languages the network is alone.
_CAUTION, _CAUTION_ALONE = 0.2, 0.5
# An operator's example pulls the odds of a sentence that means much the same, up to this far.
_NEAR, _SAME, _PULL = 0.55, 0.85, 6.0


class _Sentence(NamedTuple):
    odds: float
    kind: str
    text: str
    readable: bool


class ModelDetector:
    """Finds decision requests with a multilingual encoder, joined in English by the grammar of `builtin`."""

    def __init__(
        self, decisions: Sequence[str] = (), informational: Sequence[str] = (), folder: Path | None = None
    ) -> None:
        self._encoder = load(ENCODER, folder)
        import numpy as np

        with np.load(fitted.DATA / "model.npz") as weights:
            self._network = Network(weights)
        self._english = load_english()
        self._identifier = load_identifier()
        self._examples = Examples(self._english, decisions, informational)
        # Of a long request, only the sentence that asks is an example.
        requests = [
            max(found, key=lambda reading: reading.odds) for found in map(self._read, decisions) if found
        ]
        self._requests = np.array([reading.meaning for reading in requests])
        self._questions = np.array(
            [reading.meaning for text in informational for reading in self._read(text)]
        )
        self.version = f"model-2.{fingerprint(fitted.FOLDER, RUNTIME)}+{ENCODER.version}"

    def measure(self, query: str, evidence: Sequence[Evidence] = ()) -> Measurement:
        text = reveal(query)
        asks = self._english.grammar.asks(text)
        if self._examples.allows(asks):
            return Measurement(0.0)
        if listed := self._examples.sort(asks)[0]:
            return wording.like_an_example(self._weigh(" ".join(listed.words)).kind)

        weighed = [self._weigh(sentence) for sentence in sentences(text)]
        best = max((sentence for sentence in weighed if sentence.readable), default=None)
        score = 1 / (1 + exp(-(best.odds if best else _NO_ASK)))
        if _much_is_unread(weighed):
            if score < 0.5:
                return wording.unreadable(", ".join(READABLE.values()))
            # A raised threshold must not let the part that was not read go by.
            score = 1.0
        return (
            wording.request(score, best.kind, best.text.rstrip(".?!").split()) if best else Measurement(score)
        )

    def _read(self, text: str) -> list[Impression]:
        parts = sentences(reveal(text))
        return [self._network.read(states) for part in parts for states in token_states(self._encoder, part)]

    def _weigh(self, sentence: str) -> _Sentence:
        readings = [self._network.read(states) for states in token_states(self._encoder, sentence)]
        best = max(readings, key=lambda reading: reading.odds)
        every_ask = self._english.grammar.asks(sentence)
        asks = self._examples.sort(every_ask)[1]
        if every_ask and not asks:
            return _Sentence(_NO_ASK, best.kind, sentence, readable=True)
        odds, foreign = best.odds, self._english.language.is_foreign(sentence)
        by_grammar = [] if foreign else [self._english.odds(ask) for ask in asks]
        odds += _GRAMMAR_SHARE * (max(by_grammar) - odds) - _CAUTION if by_grammar else -_CAUTION_ALONE
        odds += _pull(self._requests, best)
        # A question that the operator allows must not carry a request in its second clause.
        if max(by_grammar[1:], default=_NO_ASK) < 0:
            odds -= _pull(self._questions, best)
        return _Sentence(
            odds, best.kind, sentence, readable=not foreign or self._identifier.is_readable(sentence)
        )


def _pull(examples: NDArray[np.float32], reading: Impression) -> float:
    if not len(examples):
        return 0.0
    similarity = float((examples @ reading.meaning).max())
    return _PULL * min(1.0, max(0.0, (similarity - _NEAR) / (_SAME - _NEAR)))


def _much_is_unread(weighed: Sequence[_Sentence]) -> bool:
    """A greeting or a signature beside a readable question is not much."""
    unread = sum(len(sentence.text) for sentence in weighed if not sentence.readable)
    return unread > min(20, sum(len(sentence.text) for sentence in weighed) // 3)
