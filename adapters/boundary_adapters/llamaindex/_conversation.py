"""One turn's use of a chat memory: what may be replayed from it, and what is added to it."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from itertools import compress
from typing import Any

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemory
from llama_index.core.schema import BaseNode, NodeWithScore

from boundary_adapters._calls import Call, awaiting
from boundary_adapters._history import STAMP_KEY, History, owner_of, stamp
from boundary_adapters._identity import current_options
from boundary_adapters.llamaindex._exchange import Exchange
from boundary_adapters.llamaindex._nodes import to_evidence
from boundary_core import Gate, Principal

log = logging.getLogger("boundary_adapters")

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

    async def recall(self, call: Call) -> None:
        messages = owned_by(self._principal, await call(self._memory, "get_all"))[-_MOST_REPLAYED:]
        if not messages:
            return
        history = History([*map(_stamp_of, messages)], self._principal)
        if call is awaiting:
            await asyncio.to_thread(self._refresh, history)
        else:
            self._refresh(history)
        readmitted = await call(self._gate, "readmit", history.documents, **self._options)
        self._replayed = [*compress(messages, history.replayable(readmitted))]

    async def remember(self, call: Call, exchange: Exchange) -> None:
        if exchange.refused:
            return
        try:
            await call(self._memory, "put_messages", self._turn(exchange))
        except Exception:  # The answer is released and recorded, so its asker still gets it.
            log.exception("The chat history could not be written, so this turn is forgotten.")

    def _refresh(self, history: History) -> None:
        if self._refetch:
            with history.refetching() as (ids, found):
                found += (to_evidence(NodeWithScore(node=node)) for node in self._refetch(ids))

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
