"""Between a framework's documents and the gate's."""

from dataclasses import replace

from boundary_core import Decision, Evidence, Gate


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
