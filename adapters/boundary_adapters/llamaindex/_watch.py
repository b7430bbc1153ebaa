"""A wrapper's view of the retrievals within one request, however deep in its host they happen."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from functools import partial
from inspect import isawaitable
from typing import Any, NoReturn

from llama_index.core.schema import NodeWithScore

from boundary_adapters._identity import acting_as, current_options
from boundary_adapters.llamaindex._exchange import Exchange
from boundary_adapters.llamaindex._nodes import rebuilt
from boundary_core import Decision, Evidence, Gate, Options

_current: ContextVar["Watch | None"] = ContextVar("boundary_gate_watch", default=None)

NO_DECISION = "No decision covers the answer: it was given without passing any documents through the gate."
_NOT_TOGETHER = "Documents that were admitted one search at a time were not all admitted together."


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

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Run the host within this block. Afterwards `outcome` holds a refusal or covers the answer."""
        try:
            with self._open():
                yield
        except BaseException as error:
            if (exchange := self.outcome()) is not self.request:
                exchange.run(partial(_fail, error))  # records the failure, and raises it again
            raise
        if cause := self._fault():
            self.request.withhold(cause)

    @asynccontextmanager
    async def awatching(self) -> AsyncIterator[None]:
        try:
            with self._open():
                yield
        except BaseException as error:
            if (exchange := self.outcome()) is not self.request:
                await exchange.arun(partial(_afail, error))
            raise
        if cause := self._fault():
            await self.request.awithhold(cause)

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

    def admit(self, exchange: Exchange) -> list[NodeWithScore]:
        """Return the nodes of a decided retrieval, once they have been judged with all those before them."""
        self._add(exchange)
        if joint := self._joint():
            judged = [*self._admitted]
            joint.begin(self._retrieved())
            self._add(joint)
            if not _covers(joint, judged):
                self.request.withhold(_NOT_TOGETHER)
        return self._issue(exchange)

    async def aadmit(self, exchange: Exchange) -> list[NodeWithScore]:
        self._add(exchange)
        if joint := self._joint():
            judged = [*self._admitted]
            await joint.abegin(self._retrieved())
            self._add(joint)
            if not _covers(joint, judged):
                await self.request.awithhold(_NOT_TOGETHER)
        self.served.add(asyncio.current_task())
        return self._issue(exchange)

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

    def _issue(self, exchange: Exchange) -> list[NodeWithScore]:
        self.halt_if_refused()
        self.issued += exchange.nodes
        return [*map(rebuilt, exchange.nodes)]  # The host may change what it gets.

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


def _fail(error: BaseException, *_: object) -> NoReturn:
    raise error


async def _afail(error: BaseException, *_: object) -> NoReturn:
    raise error
