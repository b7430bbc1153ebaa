"""One mechanism for sync and async.

The gate's logic is written once, as generators that do no I/O. Each yields the call that it needs and is
sent the answer, or has the error thrown into it. `drive` and `adrive` make those calls.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Awaitable, Callable, Generator, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from inspect import isawaitable, iscoroutinefunction
from itertools import islice
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from boundary_core import limits
from boundary_core.calls.deadline import within
from boundary_core.graders.cancellation import abandoned

if TYPE_CHECKING:  # asyncio is imported where it is used: sync programs would wait for it at start-up.
    import asyncio
    from concurrent.futures import Executor, Future

T = TypeVar("T")


class Hook(NamedTuple):
    """A function outside the evaluation, sync or async, and how to call it."""

    name: str
    function: Callable[..., Any]
    version: str = ""
    timeout: float | None = None
    instant: bool = False  # not worth a thread, even on an event loop
    streams: bool = False  # its iterator is read piece by piece, and not as part of the call
    must_finish: bool = False  # goes on when its caller is cancelled
    limit: float | None = None  # for a store: it gives up once all such calls together have taken this long


class HookTimeout(TimeoutError):
    def __init__(self, hook: Hook) -> None:
        super().__init__(f"timed out: no reply within {hook.timeout:g} seconds")


Steps = Generator[tuple[Hook, tuple[Any, ...]], Any, T]
_Waited = list[float]  # the seconds that each call of a store took

_UNINTERRUPTED = Hook("uninterrupted", lambda: None)
_GRACE_SECONDS = 0.2
_MOST_THREADS = 1000


def uninterrupted(steps: Steps[T]) -> Steps[T]:
    """Steps that belong together: if the caller is cancelled, it leaves at once and they go on."""
    result: T = yield _UNINTERRUPTED, (steps,)
    return result


def drive(steps: Steps[T], waited: _Waited | None = None) -> T:
    waited = [] if waited is None else waited
    resume: Callable[[Any], Any] = steps.send
    answer = None
    while True:
        try:
            hook, arguments = resume(answer)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            resume, answer = steps.send, _call(hook, arguments, waited)
        except BaseException as error:
            resume, answer = steps.throw, error


async def adrive(steps: Steps[T], waited: _Waited | None = None) -> T:
    waited = [] if waited is None else waited
    resume: Callable[[Any], Any] = steps.send
    answer = None
    while True:
        try:
            hook, arguments = resume(answer)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            resume, answer = steps.send, await _acall(hook, arguments, waited)
        except BaseException as error:
            resume, answer = steps.throw, error


@contextmanager
def _charged(limit: float, waited: _Waited) -> Iterator[float]:
    """Give a call of a store what is left of the request's time, and take off what it used."""
    left, started = limit - sum(waited), monotonic()
    try:
        with within(left):
            yield left
    finally:
        waited.append(monotonic() - started)


def _call(hook: Hook, arguments: tuple[Any, ...], waited: _Waited) -> Any:
    if hook.instant:
        return hook.function(*arguments)
    if hook is _UNINTERRUPTED:
        return drive(arguments[0], waited)
    if hook.limit:
        with _charged(hook.limit, waited):
            return hook.function(*arguments)
    if hook.timeout is not None:
        deadline = monotonic() + hook.timeout
        with _in_own_thread(hook, arguments) as future:
            answer = _wait(future, hook, deadline)
        return _wait(_on_side_loop(answer), hook, deadline) if isawaitable(answer) else answer
    answer = hook.function(*arguments)
    if answer is None or not isawaitable(answer):
        return answer
    return _on_side_loop(answer).result()


def _wait(future: Future[T], hook: Hook, deadline: float) -> T:
    try:
        return future.result(deadline - monotonic())
    except TimeoutError:
        if future.done():  # the hook's own error
            raise
        future.cancel()
        raise HookTimeout(hook) from None


async def _acall(hook: Hook, arguments: tuple[Any, ...], waited: _Waited) -> Any:
    import asyncio

    if hook.instant:
        return hook.function(*arguments)
    if hook.must_finish:
        return await asyncio.shield(_acall(hook._replace(must_finish=False), arguments, waited))
    if hook is _UNINTERRUPTED:
        return await asyncio.shield(adrive(arguments[0], waited))
    if hook.limit:
        with _charged(hook.limit, waited) as seconds:
            call = _in_pool(hook, arguments)
            # The database's own error names the cause, so it is given a moment to arrive.
            await asyncio.wait([call], timeout=max(seconds, 0) + _GRACE_SECONDS)
            if call.cancel():
                raise HookTimeout(hook._replace(timeout=hook.limit))
            return call.result()
    if hook.timeout is None:
        return await _unblocked(hook, arguments)
    # Not wait_for, which would wait on a hook that ignores its cancellation.
    deadline = monotonic() + hook.timeout
    task = asyncio.ensure_future(_unblocked(hook, arguments))
    try:
        await asyncio.wait([task], timeout=hook.timeout)
    finally:
        task.cancel()
    if not task.done() or monotonic() > deadline:
        raise HookTimeout(hook)
    if task.cancelled():  # from within the hook. The caller was not, and is owed a decision.
        raise RuntimeError(f"{hook.name} was cancelled")
    return task.result()


async def _unblocked(hook: Hook, arguments: tuple[Any, ...]) -> Any:
    import asyncio

    if iscoroutinefunction(hook.function):
        answer = hook.function(*arguments)
    elif hook.timeout is None:
        answer = await _in_pool(hook, arguments)
    else:
        with _in_own_thread(hook, arguments) as future:
            answer = await asyncio.wrap_future(future)
    return await answer if isawaitable(answer) else answer


def _in_pool(hook: Hook, arguments: tuple[Any, ...]) -> asyncio.Future[Any]:
    import asyncio

    pool = _pool(os.getpid())
    return asyncio.get_running_loop().run_in_executor(pool, copy_context().run, _invoke, hook, arguments)


@cache
def _pool(process: int) -> Executor:
    """Not the loop's own: a handful of slow generators would fill that, and hold up every other request."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_MOST_THREADS, "boundary-gate")


def _invoke(hook: Hook, arguments: tuple[Any, ...]) -> Any:
    try:
        answer = hook.function(*arguments)
        # A generator's body has not run yet. It belongs within the time limit, and off the event loop.
        lazy = isinstance(answer, Iterator) and not hook.streams and not isawaitable(answer)
        return [*islice(answer, limits.DOCUMENTS + 1)] if lazy else answer
    except StopIteration as error:  # An asyncio future cannot carry this one, and would never finish.
        raise RuntimeError(f"{hook.name} raised StopIteration") from error


@contextmanager
def _in_own_thread(hook: Hook, arguments: tuple[Any, ...]) -> Iterator[Future[Any]]:
    """Not a pool: calls that hang would use it up, and would keep the program from ending."""
    from concurrent.futures import Future

    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    left = threading.Event()

    def work() -> None:
        abandoned.set(left)
        try:
            future.set_result(_invoke(hook, arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(work,), name=hook.name, daemon=True).start()
    try:
        yield future
    finally:
        left.set()


def _on_side_loop(awaitable: Awaitable[T]) -> Future[T]:
    import asyncio

    async def wait() -> T:
        return await awaitable

    return asyncio.run_coroutine_threadsafe(wait(), _side_loop(os.getpid()))


@cache
def _side_loop(process: int) -> asyncio.AbstractEventLoop:
    """Serves async hooks to sync callers. It lasts, because async clients bind to their first loop."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="boundary-gate", daemon=True).start()
    return loop
