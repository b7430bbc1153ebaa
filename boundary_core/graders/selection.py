"""Which of the package's graders a policy selects. Each is imported only if it is."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from boundary_core.graders.base import Grader
from boundary_core.policy import Policy

if TYPE_CHECKING:
    from boundary_core.graders.runtime import ModelSpec

DECISIONS = "question.decisions"
SCOPE = "question.scope"
SUFFICIENCY = "evidence.sufficiency"
CONFLICT = "evidence.conflict"

_CLASSES = {
    (DECISIONS, "builtin"): ("decisions.builtin", "BuiltinDetector"),
    (DECISIONS, "model"): ("decisions.model", "ModelDetector"),
    (SCOPE, "lexical"): ("scope_lexical", "LexicalScope"),
    (SCOPE, "model"): ("scope", "ExampleScope"),
    (SUFFICIENCY, "lexical"): ("sufficiency.lexical", "LexicalSufficiency"),
    (SUFFICIENCY, "model"): ("sufficiency.model", "ModelSufficiency"),
    (CONFLICT, "model"): ("conflict.model", "ModelConflict"),
}


class Selected(NamedTuple):
    grader: Grader
    instant: bool


def graders_for(policy: Policy, models: Path | None) -> dict[str, Selected]:
    selected = {}
    for key, (use, arguments) in _choices(policy).items():
        kind = getattr(_module(key, use), _CLASSES[key, use][1])
        grader = kind(*arguments, folder=models) if use == "model" else kind(*arguments)
        selected[key] = Selected(grader, instant=use == "builtin")
    return selected


def models_for(policy: Policy) -> list[ModelSpec]:
    modules = [_module(key, use) for key, (use, _) in _choices(policy).items() if use == "model"]
    return [*dict.fromkeys(spec for module in modules for spec in module.MODELS)]


def _choices(policy: Policy) -> dict[str, tuple[str, tuple[Any, ...]]]:
    decisions, scope = policy.question.decisions, policy.question.scope
    choices: dict[str, tuple[str, tuple[Any, ...]]] = {}
    if decisions.use != "host":
        choices[DECISIONS] = decisions.use, (decisions.stop, decisions.allow)
    if scope:
        choices[SCOPE] = scope.use, (scope.examples,)
    if policy.evidence.sufficiency:
        choices[SUFFICIENCY] = policy.evidence.sufficiency.use, ()
    if policy.evidence.conflict:
        choices[CONFLICT] = policy.evidence.conflict.use, ()
    return choices


def _module(key: str, use: str) -> Any:
    return import_module(f"boundary_core.graders.{_CLASSES[key, use][0]}")
