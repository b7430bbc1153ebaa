"""A gated chain with a memory: follow-ups are rewritten, and earlier answers are judged again."""

from collections.abc import Callable, Sequence
from itertools import compress, pairwise
from typing import Any, NamedTuple
from uuid import UUID

from langchain_core.language_models import BaseLanguageModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.base import coerce_to_runnable

from boundary_adapters._calls import Call, awaiting
from boundary_adapters._history import STAMP_KEY, log, owner_of, stamp
from boundary_adapters.langchain._exchange import Exchange, Parts
from boundary_adapters.langchain._generator import plain
from boundary_adapters.langchain._replay import Earlier, Refetch, Replay, as_messages
from boundary_adapters.langchain._runnable import GatedRunnable, Step
from boundary_core import Admitted, Code, Decision, Gate, Options, Result, Turn

_STANDALONE = (
    "Restate this message as one question that can be understood without the conversation above. "
    "Reply with that question alone.\n\n{question}"
)


class _Memory(NamedTuple):
    history: Callable[[str], Any]
    rewrite: Runnable[dict[str, Any], Any] | None
    replay: Replay


class GatedChat(GatedRunnable):
    """A `GatedRunnable` that keeps each `session_id`'s conversation. `generate` is also given "history".

    Args:
        history: From a session's id to its messages: a LangChain chat message history, or a list.
        rewrite: Makes a follow-up standalone. A model, or a runnable that is given "question" and "history".
        refetch: From ids to the documents as they are now, such as a vector store's `get_by_ids`.
            Left out, earlier sources are judged on the metadata that they had when they were used.
    """

    def __init__(
        self,
        gate: Gate,
        *,
        generate: Step,
        retriever: Step,
        history: Callable[[str], Any],
        rewrite: Step | None = None,
        refetch: Refetch | None = None,
    ) -> None:
        super().__init__(gate, generate=generate, retriever=retriever)
        if not callable(history):
            raise TypeError(f"`history` must be a function of a session's id, not {type(history).__name__}.")
        if isinstance(rewrite, BaseLanguageModel):
            rewrite = ChatPromptTemplate([("placeholder", "{history}"), ("human", _STANDALONE)]) | rewrite
        rewriter = None if rewrite is None else coerce_to_runnable(rewrite)
        self._memory = _Memory(history, rewriter, Replay(gate, refetch))

    def _exchange(self, given: object, options: Options, config: RunnableConfig, call: Call) -> Exchange:
        return _ChatExchange(self._memory, self._parts, given, options, config, call)


class _ChatExchange(Exchange):
    def __init__(self, memory: _Memory, parts: Parts, *request: Any) -> None:
        super().__init__(parts, *request)
        self._memory = memory
        self._store: Any = None
        self._earlier: list[Earlier] = []
        self._is_stranger = False

    async def begin(self) -> Turn | Decision:
        session = self.options.get("session_id")
        if not (isinstance(session, str | UUID) and session):
            return await self.refuse(
                Code.INPUT_INVALID, 'A chat needs a `session_id`, as text or a UUID, in "configurable".'
            )
        try:
            turns = await self._load(str(session))
        except Exception:
            log.exception("The chat history could not be read, so the request is stopped.")
            return await self.refuse(Code.CHECK_FAILED, "The chat history could not be read.")
        owners = [turn["stamp"].get("owner") for turn in turns if isinstance(turn["stamp"], dict)]
        self._is_stranger = bool(owners) and owner_of(self.options.get("principal")) not in owners
        usable = await self._memory.replay.usable(self.call, [turn["stamp"] for turn in turns], self.options)
        self._earlier = [*compress(turns, usable)]
        if self._earlier and self._memory.rewrite:
            self.options["rewrite"] = self._arewrite if self.call is awaiting else self._rewrite
        return await super().begin()

    def inputs(self, question: str, admitted: Admitted) -> dict[str, Any]:
        return super().inputs(question, admitted) | {"history": as_messages(self._earlier)}

    async def end(self, result: Result) -> None:
        """Keep the turn. With no sources, a STOP or REVIEW is in the transcript and never in a prompt."""
        malformed = result.decision.code is Code.INPUT_INVALID or not isinstance(self.question, str)
        if self._store is None or malformed or (self._is_stranger and not result.provenance):
            return
        shown = [turn["stamp"] for turn in self._earlier] if result.provenance else []
        mark = stamp(self.options.get("principal"), result.decision.evidence, shown)
        reply = AIMessage(self.output.whole(result)["answer"], response_metadata={STAMP_KEY: mark})
        turn = [HumanMessage(self.question), reply]
        try:
            if isinstance(self._store, list):
                self._store.extend(turn)
            else:
                await self.call(self._store, "add_messages", turn)
        except Exception:  # The answer is released and recorded, and an error would set off fallbacks.
            log.exception("The chat history could not be written, so this turn is forgotten.")

    async def _load(self, session: str) -> list[Earlier]:
        store = self._memory.history(session)
        messages: Sequence[BaseMessage] = store
        if not isinstance(store, list):
            messages = await store.aget_messages() if self.call is awaiting else store.messages
        turns = [
            Earlier(question=plain(asked), answer=plain(said), stamp=said.response_metadata[STAMP_KEY])
            for asked, said in pairwise(messages)
            if isinstance(asked, HumanMessage) and STAMP_KEY in said.response_metadata
        ]
        self._store = store
        return turns

    def _rewrite(self, question: str) -> Any:
        assert self._memory.rewrite
        return plain(self._memory.rewrite.invoke(self._follow_up(question), self.silent))

    async def _arewrite(self, question: str) -> Any:
        assert self._memory.rewrite
        return plain(await self._memory.rewrite.ainvoke(self._follow_up(question), self.silent))

    def _follow_up(self, question: str) -> dict[str, Any]:
        return {"question": question, "history": as_messages(self._earlier)}
