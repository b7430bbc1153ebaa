"""Between a framework's documents and the gate's."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Generic, TypeVar

from boundary_core import Decision, Evidence, Gate

D = TypeVar("D")


class Retrieved(Generic[D]):
    """One request's documents. They are told apart by identity, since ids may be absent or shared."""

    def __init__(
        self, gate: Gate, to_evidence: Callable[[D], Evidence], rebuild: Callable[[Evidence, D | None], D]
    ) -> None:
        """`rebuild` makes a new document of shareable evidence and its original, which a lookup lacks."""
        self._gate, self._to_evidence, self._rebuild = gate, to_evidence, rebuild
        self._originals: dict[int, tuple[Evidence, D]] = {}

    def evidence(self, documents: Iterable[D]) -> list[Evidence]:
        pairs = [(self._to_evidence(document), document) for document in documents]
        self._originals |= {id(pair[0]): pair for pair in pairs}
        return [evidence for evidence, _ in pairs]

    def copies(self, admitted: Iterable[Evidence]) -> list[D]:
        """The admitted documents, without the fields that the policy keeps out of prompts."""
        return [
            self._rebuild(
                _shareable(self._gate, evidence), self._originals.get(id(evidence), (None, None))[1]
            )
            for evidence in admitted
        ]


def for_asker(gate: Gate, decision: Decision) -> Decision:
    """A decision that can be sent on whole: its evidence holds no reader lists."""
    if not decision.allowed:
        return decision
    evidence, context = (
        tuple(_shareable(gate, e) for e in part) for part in (decision.evidence, decision.context)
    )
    return replace(decision, evidence=evidence, context=context)


def _shareable(gate: Gate, evidence: Evidence) -> Evidence:
    return Evidence(
        id=evidence.id, text=evidence.text, metadata=gate.shareable(evidence.metadata), score=evidence.score
    )
