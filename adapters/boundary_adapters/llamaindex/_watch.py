"""A wrapper's view of the retrievals within one request, however deep in its host they happen."""

import asyncio
import logging
from collections.abc import Awaitable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from inspect import isawaitable
from typing import Any, NoReturn, TypeVar

from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.base.response.schema import RESPONSE_TYPE
from llama_index.core.schema import NodeWithScore, QueryBundle

from boundary_adapters._calls import Call, awaiting
from boundary_adapters._identity import acting_as, current_options
from boundary_adapters.llamaindex._exchange import Exchange, as_hook
from boundary_adapters.llamaindex._nodes import rebuilt
from boundary_core import Code, Decision, Evidence, Finding, Gate, Options

T = TypeVar("T")

log = logging.getLogger("boundary_adapters")

_current: ContextVar["Watch | None"] = ContextVar("boundary_gate_watch", default=None)
# For each inner engine that is running here, outermost first: the nodes that it has been given.
_given: ContextVar[tuple[list[NodeWithScore], ...]] = ContextVar("boundary_gate_given", default=())

NO_DECISION = "No decision covers the answer: it was given without passing any documents through the gate."
_NOT_TOGETHER = "Documents that were admitted one search at a time were not all admitted together."
_FAILED = "A retriever, model or other part failed before the documents could be judged."


class BoundarySignal(Exception):
    """Carries a STOP or REVIEW out of a host that can be stopped in no other way.

    Hosts may pass its message to a model, so that holds only the reason code. It is no RuntimeError or
    ValueError, which LlamaIndex rewrites or swallows in more places.
    """

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision

    def __str__(self) -> str:
        return self.decision.reason

    def __repr__(self) -> str:
        return f"BoundarySignal({self.decision.reason!r})"


class Halt(BaseException):
    """The signal while a wrapper is there to catch it. It passes the `except Exception` of those between."""


class Watch:
    def __init__(self, gate: Gate, query: str) -> None:
        self._options = _present_options()
        self.request = Exchange(gate, query, self._options.copy())  # holds the refusal, once there is one
        self._admitted: list[Exchange] = []
        self.issued: list[NodeWithScore] = []
        self.served: set[object] = set()  # the tasks that have been given nodes
        self.ended = False
        if callable(rewrite := self._options.get("rewrite")):
            self.request.options["rewrite"] = lambda words: self._note(rewrite(words))
        elif rewrite:
            self.request.question = rewrite

    @staticmethod
    def present(gate: Gate) -> "Watch | None":
        """The watch on this request. A task that outlives its request, or acts for another, has none."""
        watch = _current.get()
        if watch and watch.request.gate is gate and watch._options == _present_options():
            return watch if watch.request.refused or not watch.ended else None
        return None

    async def run(self, call: Call, host: Awaitable[T]) -> T | None:
        """Run the host. Afterwards `outcome` holds a refusal or covers the answer."""
        answer = None
        try:
            with self._open():
                answer = await host
        except GeneratorExit:  # Nothing more can be awaited.
            raise
        except BaseException as error:
            if (exchange := self.outcome()) is not self.request:
                await exchange.run(call, as_hook(call, partial(_raise, error)))  # records the failure
                raise
            await self._fail(call, error)
            if not isinstance(error, Exception):
                raise
        if cause := self._fault():
            await self.request.withhold(call, cause)
        return answer

    async def ask(self, call: Call, engine: BaseQueryEngine, bundle: QueryBundle) -> RESPONSE_TYPE:
        """Query an inner engine. If it fails before its decision, its host may not carry on without it."""
        given: list[NodeWithScore] = []
        token = _given.set((*_given.get(), given))
        try:
            with self.joined():
                response: RESPONSE_TYPE = await call(engine, "query", bundle)
        except Exception as error:
            if not given:
                await self._fail(call, error)
            self.halt_if_refused()
            raise
        finally:
            _given.reset(token)
        return response

    @contextmanager
    def joined(self) -> Iterator[None]:
        """Within this block, on any thread, the work is this request's."""
        token = _current.set(self)
        try:
            with acting_as(**self._options):
                yield
        finally:
            _current.reset(token)

    def exchange(self, question: str | None) -> Exchange:
        """For one retrieval. The user's own words are judged beside the question that the host wrote."""
        self.halt_if_refused()
        query, options = self.request.query, self._options.copy()
        options["rewrite"] = None if question == query else question or ""
        exchange = Exchange(self.request.gate, query, options)
        exchange.question = question or query
        return exchange

    async def admit(self, call: Call, exchange: Exchange) -> list[NodeWithScore]:
        """Return the nodes of a decided retrieval, once they have been judged with all those before them."""
        self._add(exchange)
        if joint := self._joint():
            judged = [*self._admitted]
            await joint.begin(call, self._retrieved())
            self._add(joint)
            if not _covers(joint, judged):
                await self.request.withhold(call, _NOT_TOGETHER)
        if call is awaiting:
            self.served.add(asyncio.current_task())
        self.halt_if_refused()
        for nodes in (self.issued, *_given.get()):
            nodes.extend(exchange.nodes)
        return [*map(rebuilt, exchange.nodes)]  # The host may change what it gets.

    def outcome(self) -> Exchange:
        """The refusal, or the exchange through which the answer is to be released."""
        covering = self._covering()
        return self.request if self.request.refused or not covering else covering

    def halt_if_refused(self) -> None:
        if self.request.refused:
            raise Halt

    @contextmanager
    def _open(self) -> Iterator[None]:
        try:
            with self.joined():
                yield
        except BoundarySignal as signal:
            self._stop(signal.decision)
        except (Halt, Exception, BaseExceptionGroup):
            if not self.request.refused:  # Otherwise it is the halt, or what a host made of it.
                raise
        finally:
            self.ended = True

    async def _fail(self, call: Call, error: BaseException) -> None:
        """Record an error that came before a decision. Its message is only logged, as it may quote text."""
        if isinstance(error, BoundarySignal):
            self._stop(error.decision)
        if self.request.refused:
            return
        if isinstance(error, Exception):
            log.error("The host failed before a decision, so the request is stopped.", exc_info=error)
        detail = f"{type(error).__name__} was raised before a decision."
        await self.request.refuse(call, Finding(Code.CHECK_FAILED, detail, _FAILED))

    def _fault(self) -> str | None:
        if self.request.refused or self._covering():
            return None
        return _NOT_TOGETHER if self._admitted else NO_DECISION

    def _add(self, exchange: Exchange) -> None:
        if exchange.refused:
            self._stop(exchange.decision)
        self.halt_if_refused()
        self._admitted.append(exchange)

    def _stop(self, decision: Decision) -> None:
        """The first refusal stands, but that a STOP beats a REVIEW."""
        request = self.request
        if not request.refused or (request.decision.status, decision.status) == ("REVIEW", "STOP"):
            request.stop(decision)

    def _joint(self) -> Exchange | None:
        return None if self._covering() else self.exchange(self._admitted[-1].question)

    def _retrieved(self) -> list[Evidence]:
        # What a lookup found must not pass for retrieved, or the answer would lose its mark.
        decisions = [exchange.decision for exchange in self._admitted]
        return [*_distinct(d for d in decisions if not (d.basis or "").startswith("lookup:")).values()]

    def _covering(self) -> Exchange | None:
        return next((exchange for exchange in self._admitted if _covers(exchange, self._admitted)), None)

    def _note(self, rewritten: Any) -> Any:
        if isawaitable(rewritten):
            return self._note_later(rewritten)
        self.request.question = rewritten
        return rewritten

    async def _note_later(self, rewritten: Any) -> Any:
        return self._note(await rewritten)


def open_exchange(gate: Gate, query: str | None) -> tuple[Watch | None, Exchange]:
    watch = Watch.present(gate)
    return watch, watch.exchange(query) if watch else Exchange(gate, query, current_options())


def _present_options() -> Options:
    return {"principal": None, **current_options()}


def _covers(exchange: Exchange, others: Iterable[Exchange]) -> bool:
    return _distinct([exchange.decision]).keys() >= _distinct(other.decision for other in others).keys()


def _distinct(decisions: Iterable[Decision]) -> dict[tuple[str, str], Evidence]:
    return {(document.id, document.text): document for d in decisions for document in d.evidence}


async def _raise(error: BaseException, *_: object) -> NoReturn:
    raise error
