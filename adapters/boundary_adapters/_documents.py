"""What every adapter hands back: a decision that can be sent on, and an answer as text."""

from dataclasses import replace

from pydantic_core import to_json

from boundary_core import Decision, Evidence, Gate


def for_asker(gate: Gate, decision: Decision) -> Decision:
    """A decision that can be sent on whole: its evidence holds no reader lists."""
    if not decision.allowed:
        return decision
    evidence, context = (
        tuple(_shareable(gate, e) for e in part) for part in (decision.evidence, decision.context)
    )
    return replace(decision, evidence=evidence, context=context)


def text_of(answer: object) -> str:
    """A structured answer as the JSON that the gate checked."""
    return answer if isinstance(answer, str) else to_json(answer).decode()


def _shareable(gate: Gate, evidence: Evidence) -> Evidence:
    return Evidence(
        id=evidence.id, text=evidence.text, metadata=gate.shareable(evidence.metadata), score=evidence.score
    )
