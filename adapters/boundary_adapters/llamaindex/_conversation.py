"""One turn's use of a chat memory: what may be replayed from it, and what is added to it."""

import asyncio
from collections.abc import Callable, Iterable
from itertools import compress
from typing import Any

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemory
from llama_index.core.schema import BaseNode, NodeWithScore

from boundary_adapters._history import STAMP_KEY, History, owner_of, stamp
from boundary_adapters._identity import current_options
from boundary_adapters.llamaindex._exchange import Exchange
from boundary_adapters.llamaindex._nodes import to_evidence
from boundary_core import Gate, Principal

Refetch = Callable[[list[str]], Iterable[BaseNode]]

_MOST_REPLAYED = 20  # messages


class Conversation:
    """It reads with `get_all`, since a memory's `get` may have a model summarise what was not judged."""

    def __init__(self, gate: Gate, memory: BaseMemory, refetch: Refetch | None) -> None:
        self._refetch = refetch
        self._gate, self._memory, self._options = gate, memory, current_options()
        self._options.pop("rewrite", None)
        self._principal = self._options.get("principal")
        self._replayed: list[ChatMessage] = []

    @property
    def messages(self) -> list[ChatMessage]:
        """What was recalled, as a model may see it."""
        return unstamped(self._replayed)

    def recall(self) -> None:
        messages, history = self._recent(self._memory.get_all())
        if messages:
            self._refresh(history)
            self._keep(messages, history, self._gate.readmit(history.documents, **self._options))

    async def arecall(self) -> None:
        messages, history = self._recent(await self._memory.aget_all())
        if messages:
            await asyncio.to_thread(self._refresh, history)
            self._keep(messages, history, await self._gate.areadmit(history.documents, **self._options))

    def remember(self, exchange: Exchange) -> None:
        if not exchange.refused:
            self._memory.put_messages(self._turn(exchange))

    async def aremember(self, exchange: Exchange) -> None:
        if not exchange.refused:
            await self._memory.aput_messages(self._turn(exchange))

    def _recent(self, messages: list[ChatMessage]) -> tuple[list[ChatMessage], History]:
        recent = owned_by(self._principal, messages)[-_MOST_REPLAYED:]
        return recent, History([*map(_stamp_of, recent)], self._principal)

    def _refresh(self, history: History) -> None:
        if self._refetch:
            with history.refetching() as (ids, found):
                found += (to_evidence(NodeWithScore(node=node)) for node in self._refetch(ids))

    def _keep(self, messages: list[ChatMessage], history: History, readmitted: list[bool]) -> None:
        self._replayed = [*compress(messages, history.replayable(readmitted))]

    def _turn(self, exchange: Exchange) -> list[ChatMessage]:
        mark = stamp(self._principal, exchange.decision.evidence, map(_stamp_of, self._replayed))
        return [
            ChatMessage(role=role, content=text, additional_kwargs={STAMP_KEY: mark})
            for role, text in (("user", exchange.query), ("assistant", exchange.text))
        ]


def owned_by(principal: Principal | None, messages: list[ChatMessage]) -> list[ChatMessage]:
    owner = owner_of(principal)
    return [m for m in messages if isinstance(mark := _stamp_of(m), dict) and mark.get("owner") == owner]


def unstamped(messages: list[ChatMessage]) -> list[ChatMessage]:
    """A stamp holds reader lists, and LlamaIndex sends a message's extra keys to the model."""
    return [ChatMessage(role=message.role, content=message.content) for message in messages]


def _stamp_of(message: ChatMessage) -> Any:
    return message.additional_kwargs.get(STAMP_KEY)
