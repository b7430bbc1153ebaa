"""Six purposes inside an envelope: each is answered, and then refused or deferred. No model is used."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from boundary_core import Evidence, Finding, Gate, Policy, Principal, Request, Result, fill_rules

LEARNER = Principal(id="u17", roles="learner")
QUESTION = "What was learned about binary search?"
MEMORY = Evidence(
    id="memory-2",
    text="Binary search cuts the range in half at each step.",
    metadata={"error": "25%", "reads": 5, "trend": "falling", "step": "Practise on a longer list"},
)
RULES = {
    "explain/learned_facts": "{citations} was kept since the error was {error}.",
    "explain/learning_decisions": "An error of {error} led to more practice. {text}",
    "summarize/memory_traces": "{citations} was read {reads} times.",
    "summarize/learning_trajectory": "The error is {trend}, and is now {error}.",
    "act/next_action": "The teacher's next step: {step}.",
    "act/bounded_response": "{text} {citations}",
}
HIGHEST_GRADE = 6


def reading_level(request: Request, evidence: Sequence[Evidence], answer: str) -> Finding | None:
    """A release check: the Flesch-Kincaid grade, with syllables taken as runs of vowels."""
    words = re.findall(r"[a-z]+", re.sub(r"\[.*?\]", "", answer.lower()))
    if not words:
        return None
    sentences = max(1, len(re.findall(r"[.!?](?:\s|$)", answer)))
    syllables = sum(max(1, len(re.findall(r"[aeiouy]+", word.removesuffix("e")))) for word in words)
    grade = 0.39 * len(words) / sentences + 11.8 * syllables / len(words) - 15.59
    hint = f"It reads at grade {grade:.1f}, and the ceiling is {HIGHEST_GRADE}."
    return Finding("STOP.OUTPUT_WITHHELD", hint, hint) if grade > HIGHEST_GRADE else None


def tour(gate: Gate) -> Iterator[tuple[str, str, Result]]:
    def ask(purpose: str, rule: str | None = None, **changes: Any) -> Result:
        rules = {f"rules/{purpose}": rule or RULES.get(purpose, "{text}")}
        options = {"confidence": 0.82, "supervision": "OPEN", "rules": rules, **changes}
        return gate.run(QUESTION, [MEMORY], fill_rules, principal=LEARNER, purpose=purpose, **options)

    for purpose, envelope in (gate.policy.purposes or {}).items():
        yield purpose, "all conditions met", ask(purpose)
        yield purpose, "confidence too low", ask(purpose, confidence=round(envelope.min_confidence - 0.01, 2))
        yield purpose, "supervision closed", ask(purpose, supervision="CLOSED")
    yield "act/bounded_response", "no rules", ask("act/bounded_response", rules=None)
    yield "act/bounded_response", "a field is missing", ask("act/bounded_response", "It is due on {due}.")
    yield "act/bounded_response", "no citation", ask("act/bounded_response", "{text}")
    yield "act/next_action", "over budget", ask("act/next_action", "{text} " * 5)
    yield (
        "act/next_action",
        "too hard to read",
        ask("act/next_action", "Logarithmic complexity necessitates it."),
    )
    for purpose in [*gate.policy.refused_purposes, "translate"]:
        yield purpose, "not offered", ask(purpose)


def build(audit: Any = None) -> Gate:
    policy = Policy.load(Path(__file__).with_name("policy.yaml"))
    return Gate(policy, audit=audit, release_checks=[reading_level])


if __name__ == "__main__":
    for purpose, situation, result in tour(build("sqlite:///boundary.db")):
        print(
            f"{purpose}, {situation}: {result.decision.code}\n    {result.answer or result.decision.detail}"
        )
