"""Runs labelled cases through the real gate, several at a time if they have to wait for a judge."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from boundary_core.errors import FileError
from boundary_core.evaluation.calibration.cache import MeasurementCache, repeat
from boundary_core.evaluation.calibration.cases import LABELS, CaseFile, LabelledCase, read_cases
from boundary_core.evaluation.dry_run import rewire
from boundary_core.evaluation.probes.probe import NOT_JUDGED, causes
from boundary_core.evaluation.probes.subjects import code_of
from boundary_core.gate import Gate
from boundary_core.graders.base import DECISIONS, SCOPE
from boundary_core.policy import Policy
from boundary_core.principal import Principal
from boundary_core.reasons import Code
from boundary_core.recording.record import Record

_written: ContextVar[list[str]] = ContextVar("written")


@dataclass(frozen=True, slots=True)
class CaseResult:
    case: LabelledCase
    code: str
    cause: str
    measurements: list[dict[str, Any]]  # as the record has them

    @property
    def allowed(self) -> bool:
        return self.code == Code.ALLOW

    @property
    def failed(self) -> bool:
        """It is malformed, or a check broke, so it says nothing of the graders."""
        return self.code in NOT_JUDGED

    def measured_by(self, grader: str) -> list[dict[str, Any]]:
        return [measured for measured in self.measurements if measured["grader"] == grader]

    def scores(self, grader: str) -> list[float]:
        return [measured["score"] for measured in self.measured_by(grader)]

    def reached_judge(self, grader: str) -> bool:
        return any(measured.get("tier") == "judge" for measured in self.measured_by(grader))


Watcher = Callable[[Iterator[CaseResult], int], Iterable[CaseResult]]


class CaseRunner:
    """Tries out a copy of the gate. `watch` is given each run's results as they come, and their number."""

    def __init__(
        self,
        gate: Gate,
        cache: MeasurementCache,
        principal: Principal | None = None,
        concurrency: int = 1,
        watch: Watcher = lambda results, total: results,
    ) -> None:
        self.policy, self._gate, self._principal, self._watch = gate.policy, copy(gate), principal, watch
        hooks = gate._book.hooks
        self.judge_version = hooks.graders[hooks.judged[0]].version if hooks.judged else None
        self._workers = concurrency if hooks.judged else 1
        self._gate._book = replace(gate._book, hooks=cache.around(hooks, self.policy))

    def read(self, path: Path) -> CaseFile:
        """A drawn case that the rules now refuse would pass for a right STOP, whatever the grader said."""
        file = read_cases(path, self.policy)
        if not file.drawn:
            return file
        rewire(self._gate, _keep, policy=self.policy)
        if not (standing := [*filter(self._is_still_admitted, file.cases)]):
            raise FileError(f"In every row of {path}, the policy now refuses the asker or a passage.")
        return file._replace(cases=standing, lapsed=len(file.cases) - len(standing))

    def run(
        self, cases: Sequence[LabelledCase], policy: Policy | None = None, *, watched: bool = True
    ) -> list[CaseResult]:
        """`policy` may move thresholds and bands. The graders stay those that the gate was built with."""
        rewire(self._gate, _keep, policy=policy or self.policy)
        pool = ThreadPoolExecutor(self._workers)
        try:
            results = (pool.map if self._workers > 1 else map)(self._run_one, cases)
            return [*(self._watch(results, len(cases)) if watched else results)]
        finally:
            pool.shutdown(cancel_futures=True)  # After Ctrl-C, only the calls under way are waited for.

    def _is_still_admitted(self, case: LabelledCase) -> bool:
        record = self._record_of(case, self._gate.readmit, case.call.docs)
        refused = record["findings"] or any("withheld" in kept for kept in record["documents"])
        return not refused or record["reason"] in NOT_JUDGED  # An error stays, to be reported.

    def _run_one(self, case: LabelledCase) -> CaseResult:
        repeat.set(case.repeat)
        # Otherwise every labelled question would stop for want of documents.
        if LABELS[case.label].grader in (DECISIONS, SCOPE) and not case.call.docs:
            record = self._record_of(case, self._gate.screen, case.call.query)
        else:
            record = self._record_of(case, self._gate.check, case.call.query, case.call.docs)
        code = code_of(record) if record["decision"] else "ALLOW"
        return CaseResult(case, code, causes(record), record["measurements"])

    def _record_of(self, case: LabelledCase, ask: Callable[..., object], *arguments: object) -> Record:
        """What a case leaves unsaid is filled in as a host would: it permits, and flags nothing."""
        options: dict[str, Any] = {"principal": self._principal, "permission_to_answer": True}
        if self.policy.question.decisions.use == "host":
            options["is_decision_request"] = False
        _written.set(lines := list[str]())
        ask(*arguments, **options | case.call.options)
        record: Record = json.loads(lines[-1])
        return record


def _keep(line: str) -> None:
    _written.get().append(line)
