"""Lets threads share a commit: whoever finds nobody writing writes for all who are waiting."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from boundary_core.errors import AuditError

T = TypeVar("T")


@dataclass(slots=True)
class _Batch(Generic[T]):
    items: list[T] = field(default_factory=list)
    done: bool = False
    failure: BaseException | None = None


class _Line(Generic[T]):
    def __init__(self) -> None:
        self.changed = threading.Condition(threading.Lock())
        self.gathering: _Batch[T] = _Batch()
        self.writing = False


class GroupCommit(Generic[T]):
    def __init__(self) -> None:
        # By process, so that a forked child neither waits on its parent's threads nor writes their items.
        self._lines: dict[int, _Line[T]] = {}

    def submit(self, item: T, write: Callable[[list[T]], object]) -> None:
        """Return once `write` has been through with this item. Raise if it failed."""
        process = os.getpid()
        line = self._lines.get(process) or self._lines.setdefault(process, _Line())
        leading = False
        try:
            with line.changed:
                batch = line.gathering
                batch.items.append(item)
                while line.writing and not batch.done:
                    line.changed.wait()
                if not batch.done:
                    leading, line.writing, line.gathering = True, True, _Batch()
            if leading:
                write(batch.items)
        except BaseException as error:
            if leading:
                batch.failure = error
            raise
        finally:
            if leading:
                with line.changed:
                    batch.done, line.writing = True, False
                    line.changed.notify_all()
        if isinstance(batch.failure, AuditError):
            raise AuditError(*batch.failure.args) from batch.failure
        if batch.failure:
            raise AuditError("The thread that was writing this record was interrupted.") from batch.failure
