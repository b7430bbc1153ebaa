"""Everything outside the evaluation that a gate may call, checked once at start-up."""

import logging
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite
from pathlib import Path
from typing import Any, Protocol, cast

from boundary_core.calls.steps import Hook, HookTimeout, Steps
from boundary_core.errors import PolicyError, suggestion
from boundary_core.evidence import Evidence
from boundary_core.findings import Finding, Kind, quote
from boundary_core.graders.base import Grader, Measurement, Span
from boundary_core.graders.llm import prompts
from boundary_core.graders.llm.judge import LLMJudge, PromptTooLong
from boundary_core.graders.llm.replies import UnreadableReply
from boundary_core.graders.selection import graders_for, judged_by
from boundary_core.metadata.stored import plain
from boundary_core.policy import Policy
from boundary_core.reasons import Code
from boundary_core.request import Documents, Malformed, Request, Retriever, read_documents

log = logging.getLogger("boundary_core")

Findings = Finding | Iterable[Finding] | None
Check = Callable[[Request, Sequence[Evidence]], Findings | Awaitable[Findings]]
ReleaseCheck = Callable[[Request, Sequence[Evidence], str], Findings | Awaitable[Findings]]
Authorizer = Callable[[Request, Sequence[Evidence]], Sequence[bool] | Awaitable[Sequence[bool]]]


class ContextSource(Protocol):
    """Supplies reference text, such as a glossary. It informs, and has no say in the decision."""

    @property
    def version(self) -> str:
        """Recorded with every decision. Change it whenever the text may change."""

    def provide(self, query: str, evidence: Sequence[Evidence]) -> Documents | Awaitable[Documents]:
        """Return passages with no score, verdict or confidence."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Hooks:
    """Replay fills this with functions that answer from a record."""

    graders: Mapping[str, Hook] = field(default_factory=dict)  # by their key in the policy
    judged: Sequence[str] = ()  # the graders whose hook is the LLM judge: (task, fault) -> measurements
    checks: Sequence[Hook] = ()
    authorizer: Hook | None = None
    context: Mapping[str, Hook] = field(default_factory=dict)
    lookup: Mapping[str, Hook] = field(default_factory=dict)
    register: Hook | None = None  # (sources) -> {source: Entry}
    resolution: Hook | None = None  # (review key, time) -> Resolution | None
    rulings: Hook | None = None  # (tenant, text digests, time) -> [RulingTerms]


def grader_hooks(
    policy: Policy, given: Mapping[str, Grader], judge: LLMJudge | None, models: Path | None, timeout: float
) -> dict[str, Hook]:
    _require_same("graders", policy.graders, given)
    hooks = _judge_hooks(policy, judge, timeout) | {
        key: Hook(key, grader.measure, grader.version, None if instant else timeout, instant)
        for key, (grader, instant) in graders_for(policy, models).items()
    }
    for name, grader in given.items():
        hooks[f"graders.{name}"] = _versioned(f"graders.{name}", grader, "measure", timeout)
    return hooks


def _judge_hooks(policy: Policy, judge: LLMJudge | None, timeout: float) -> dict[str, Hook]:
    keys, wanted = judged_by(policy), 'Gate(policy, judge=LLMJudge(complete, version="..."))'
    if judge is None:
        if keys:
            raise PolicyError(f"The policy's `{keys[0]}` needs a judge. Pass one: {wanted}.")
        return {}
    if not isinstance(judge, LLMJudge):
        raise PolicyError(f"`judge` cannot be {quote(judge)}. Write {wanted}, or use an adapter's as_judge.")
    version = f"{judge.version} (prompts {prompts.DIGEST})"
    return {key: Hook(key, judge._grade, version, judge.timeout or timeout) for key in keys}


def context_hooks(given: Mapping[str, ContextSource], timeout: float) -> dict[str, Hook]:
    return {name: _versioned(f"context.{name}", source, "provide", timeout) for name, source in given.items()}


def lookup_hooks(policy: Policy, given: Mapping[str, Retriever], timeout: float) -> dict[str, Hook]:
    _require_same("lookup", [source.name for source in policy.lookup.sources] if policy.lookup else (), given)
    return {name: host_hook(f"lookup.{name}", source, timeout) for name, source in given.items()}


def check_hooks(kind: str, checks: Iterable[Callable[..., Any]], timeout: float) -> list[Hook]:
    return [
        host_hook(f"{kind}.{getattr(check, '__name__', type(check).__name__)}", check, timeout)
        for check in checks
    ]


def host_hook(name: str, function: object, timeout: float | None, version: str = "") -> Hook:
    if not callable(function):
        raise PolicyError(f"`{name}` must be a function, not {quote(function)}.")
    return Hook(name, function, version, timeout)


def _versioned(name: str, given: object, method: str, timeout: float) -> Hook:
    version = getattr(given, "version", None)
    if not isinstance(version, str) or not version.strip():
        raise PolicyError(f"`{name}` needs a `version`, as text, so that records can name it.")
    return host_hook(f"{name}.{method}", getattr(given, method, None), timeout, version)._replace(name=name)


def _require_same(keyword: str, declared: Iterable[str], given: Mapping[str, object]) -> None:
    names = [*declared]
    for name in given:
        if name not in names:
            hint = suggestion(name, names)
            raise PolicyError(f"The gate was given {name!r} in `{keyword}`, but the policy lacks it.{hint}")
    for name in names:
        if name not in given:
            raise PolicyError(
                f"The policy names {name!r}. Pass it as Gate(..., {keyword}={{{name!r}: ...}})."
            )


class HookFailed(Exception):
    """Ends the evaluation with `STOP.CHECK_FAILED`."""

    def __init__(self, name: str, error: Exception) -> None:
        super().__init__(name)
        self.name, self.error = name, error

    def report(self) -> Finding:
        """Log the error whole. Its message may quote a document, so the record has only our own."""
        log.error("`%s` failed, so the request is stopped.", self.name, exc_info=self.error)
        ours = BadReply | Malformed | HookTimeout | UnreadableReply | PromptTooLong
        cause = self.error if isinstance(self.error, ours) else None
        detail = f"{cause}." if cause else f"{type(self.error).__name__} was raised. The log has its message."
        return Finding(Code.CHECK_FAILED, detail, f"`{self.name}` failed.", self.name, Kind.FAILURE)


class BadReply(ValueError):
    """A hook's answer is not of the kind that was asked for."""


def ask(hook: Hook, read: Callable[[Any], Any], *arguments: object) -> Steps[Any]:
    """Call a hook and `read` its reply. Whatever goes wrong is `HookFailed`."""
    try:
        return read((yield hook, arguments))
    except Exception as error:
        raise HookFailed(hook.name, error) from error


def as_is(reply: object) -> object:
    return reply


def read_measurement(reply: object) -> Measurement:
    if not isinstance(reply, Measurement):
        raise BadReply(f"a grader returns a Measurement, not {type(reply).__name__}")
    score = plain(reply.score)
    if isinstance(score, bool) or not isinstance(score, (float, int)) or not isfinite(score):
        raise BadReply(f"the score {quote(score)} is not a finite number")
    if not (isinstance(reply.detail, str) and (reply.label is None or isinstance(reply.label, str))):
        raise BadReply("a measurement's label and detail are text")
    if type(reply.score) is float and not reply.spans:
        return reply
    spans = tuple(Span(str(document), int(start), int(end)) for document, start, end in reply.spans)
    return Measurement(float(score), reply.label, reply.detail, spans)


def read_findings(reply: object) -> list[Finding]:
    if reply is None:
        return []
    findings = [*reply] if isinstance(reply, Iterable) and not isinstance(reply, str | Mapping) else [reply]
    if not all(isinstance(finding, Finding) for finding in findings):
        raise BadReply("a check returns a Finding, several, or None")
    return cast(list[Finding], findings)


def read_permits(reply: object, count: int) -> list[bool]:
    # A mapping or a set has no order to match the documents by.
    permits = [plain(item) for item in reply] if isinstance(reply, Sequence) else plain(reply)
    if isinstance(reply, set | frozenset | str) or not isinstance(permits, list):
        raise BadReply(f"an authorizer returns a list of booleans, not {type(reply).__name__}")
    if len(permits) != count:
        raise BadReply(f"the reply has {len(permits)} answers for {count} documents")
    if not all(isinstance(permit, bool) for permit in permits):
        raise BadReply("every answer must be True or False")
    return [permit is True for permit in permits]


_VERDICT_WORDS = frozenset(("verdict", "decision", "confidence", "score"))


def read_context(reply: object) -> list[Evidence]:
    documents = read_documents(reply)
    for document in documents:
        if document.score is not None or _carries_verdict(document.metadata):
            raise BadReply("context may not carry a verdict, decision, confidence or score")
    return documents


def _carries_verdict(value: object) -> bool:
    if isinstance(value, Mapping):
        keys = (str(key).lower().removesuffix("_score") for key in value)
        return not _VERDICT_WORDS.isdisjoint(keys) or any(map(_carries_verdict, value.values()))
    return isinstance(value, list | tuple) and any(map(_carries_verdict, value))
