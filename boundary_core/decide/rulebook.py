"""All that the steps consult, made once for the life of a gate."""

from dataclasses import dataclass
from typing import Self

from boundary_core.calls.hooks import Hooks
from boundary_core.decide.rules.documents import DocumentRules
from boundary_core.decide.rules.grants import Permissions
from boundary_core.decide.rules.question import QuestionRules
from boundary_core.policy import Policy


@dataclass(frozen=True, slots=True)
class Rulebook:
    """A policy with its sections compiled, and the hooks that lead out of the evaluation."""

    policy: Policy
    hooks: Hooks
    permissions: Permissions
    questions: QuestionRules
    documents: DocumentRules

    @classmethod
    def of(cls, policy: Policy, hooks: Hooks) -> Self:
        return cls(policy, hooks, Permissions(policy), QuestionRules(policy), DocumentRules(policy))
