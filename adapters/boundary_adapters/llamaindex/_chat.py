"""A chat engine that judges the user's words, their rewritten form, and the history that it replays."""

from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator, Sequence
from contextlib import aclosing, closing
from dataclasses import dataclass, field
from inspect import isawaitable
from typing import Any

from llama_index.core import Settings
from llama_index.core.base.llms.generic_utils import messages_to_history_str
from llama_index.core.chat_engine.types import AgentChatResponse, BaseChatEngine, StreamingAgentChatResponse
from llama_index.core.llms import LLM, ChatMessage, ChatResponse
from llama_index.core.memory import BaseMemory, ChatMemoryBuffer
from llama_index.core.postprocessor.types import BaseNodePostprocessor

from boundary_adapters._calls import Call, awaiting, blocking, complete
from boundary_adapters._identity import current_options
from boundary_adapters.llamaindex._caller import for_caller
from boundary_adapters.llamaindex._conversation import Conversation, Refetch, owned_by, unstamped
from boundary_adapters.llamaindex._exchange import Exchange, as_hook
from boundary_adapters.llamaindex._nodes import as_passages
from boundary_adapters.llamaindex._postprocessor import checked
from boundary_adapters.llamaindex._search import RetrieverFor, Search
from boundary_core import BoundaryError, Gate

_ANSWER = "Answer from the passages below, and from nothing else."
_REWRITE = (
    "{history}\n\nThe user now writes: {message}\n\n"
    "Rewrite that as one question that can be understood without the conversation. "
    "Reply with the question alone."
)


@dataclass
class _StreamedChat(StreamingAgentChatResponse):
    is_writing_to_memory: bool = False  # The engine does, once the answer is released.
    metadata: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, exchange: Exchange, **stream: Any) -> "_StreamedChat":
        known = exchange.text if exchange.refused else ""
        return cls(known, source_nodes=exchange.nodes, metadata=exchange.metadata, **stream)

    def __str__(self) -> str:
        """Reads a sync stream to its end, and leaves the pieces for `response_gen`."""
        if self.chat_stream is not None:
            rest = [*self.chat_stream]
            self.chat_stream = (reply for reply in rest)
            self.response = (self.unformatted_response + "".join(r.delta or "" for r in rest)).strip()
        return self.response


@for_caller("achat", "astream_chat")
class GatedChatEngine(BaseChatEngine):
    """In place of `index.as_chat_engine()`. Responses are as `GatedQueryEngine` describes them.

    Args:
        retriever: A retriever, or a function from the principal to one.
        llm: Rewrites follow-ups and answers. Left out, it is `Settings.llm`.
        memory: Keeps the released turns. Each is replayed only to its own principal, and only while its
            sources are still admitted for them.
        system_prompt: Stands before the passages.
        node_postprocessors: They run before the gate.
        refetch: From ids to the nodes as they are now, such as a store's `get_nodes`.
    """

    def __init__(
        self,
        gate: Gate,
        *,
        retriever: RetrieverFor,
        llm: LLM | None = None,
        memory: BaseMemory | None = None,
        system_prompt: str = _ANSWER,
        node_postprocessors: Sequence[BaseNodePostprocessor] = (),
        refetch: Refetch | None = None,
    ) -> None:
        self._refetch = refetch
        self._gate, self._search = checked(gate), Search(retriever, node_postprocessors)
        self._llm, self._system_prompt = llm or Settings.llm, system_prompt
        self._memory = ChatMemoryBuffer.from_defaults() if memory is None else memory

    @property
    def chat_history(self) -> list[ChatMessage]:
        """What was said to and by the present principal."""
        return unstamped(owned_by(current_options().get("principal"), self._memory.get_all()))

    def reset(self) -> None:
        self._memory.reset()

    def chat(self, message: str, chat_history: list[ChatMessage] | None = None) -> AgentChatResponse:
        return complete(self._chat(blocking, message, chat_history))

    async def achat(self, message: str, chat_history: list[ChatMessage] | None = None) -> AgentChatResponse:
        return await self._chat(awaiting, message, chat_history)

    def stream_chat(self, message: str, chat_history: list[ChatMessage] | None = None) -> _StreamedChat:
        def generate(*_: object) -> Iterator[str]:
            with closing(self._llm.stream_chat(self._prompt(exchange, conversation))) as chunks:
                yield from (chunk.delta or "" for chunk in chunks)

        def replies(pieces: Generator[str, None, None]) -> Generator[ChatResponse, None, None]:
            text = ""
            with closing(pieces):
                for piece in pieces:
                    yield _reply(text := text + piece, piece)
            complete(conversation.remember(blocking, exchange))

        exchange, conversation = complete(self._decide(blocking, message, chat_history))
        return _StreamedChat.of(exchange, chat_stream=replies(exchange.stream(generate)))

    async def astream_chat(
        self, message: str, chat_history: list[ChatMessage] | None = None
    ) -> _StreamedChat:
        async def generate(*_: object) -> AsyncIterator[str]:
            async with aclosing(await self._llm.astream_chat(self._prompt(exchange, conversation))) as chunks:
                async for chunk in chunks:
                    yield chunk.delta or ""

        async def replies(pieces: AsyncGenerator[str, None]) -> AsyncGenerator[ChatResponse, None]:
            text = ""
            async with aclosing(pieces):
                async for piece in pieces:
                    yield _reply(text := text + piece, piece)
            await conversation.remember(awaiting, exchange)

        exchange, conversation = await self._decide(awaiting, message, chat_history)
        return _StreamedChat.of(exchange, achat_stream=replies(await exchange.astream(generate)))

    async def _chat(self, call: Call, message: str, given: list[ChatMessage] | None) -> AgentChatResponse:
        async def generate(*_: object) -> object:
            return (await call(self._llm, "chat", self._prompt(exchange, conversation))).message.content

        exchange, conversation = await self._decide(call, message, given)
        await exchange.run(call, as_hook(call, generate))
        await conversation.remember(call, exchange)
        return chat_response(exchange)

    async def _decide(
        self, call: Call, message: str, given: list[ChatMessage] | None
    ) -> tuple[Exchange, Conversation]:
        async def rewrite(words: str) -> Any:  # The gate calls this only for words that have passed.
            await conversation.recall(call)
            if hosts or not conversation.messages:
                question = hosts(words) if callable(hosts) else hosts or words
                # A sync gate waits for an async rewrite itself.
                return await question if call is awaiting and isawaitable(question) else question
            return (await call(self._llm, "complete", _rewriting(conversation, words))).text.strip()

        if given:
            raise BoundaryError(
                "`chat_history` cannot be judged, since it does not say what its answers rest on. "
                "Give GatedChatEngine a `memory`, and it keeps the history there."
            )
        exchange = Exchange(self._gate, message, current_options())
        conversation = Conversation(self._gate, self._memory, self._refetch)
        hosts, exchange.options["rewrite"] = exchange.options.get("rewrite"), as_hook(call, rewrite)
        await self._search.decide(call, exchange)
        return exchange, conversation

    def _prompt(self, exchange: Exchange, conversation: Conversation) -> list[ChatMessage]:
        instructions = f"{self._system_prompt}\n\n{as_passages(exchange.nodes)}"
        return [
            ChatMessage(role=self._llm.metadata.system_role, content=instructions),
            *conversation.messages,
            ChatMessage(role="user", content=exchange.query),
        ]


def chat_response(exchange: Exchange) -> AgentChatResponse:
    return AgentChatResponse(exchange.text, source_nodes=exchange.nodes, metadata=exchange.metadata)


def _rewriting(conversation: Conversation, message: str) -> str:
    return _REWRITE.format(history=messages_to_history_str(conversation.messages), message=message)


def _reply(text: str, piece: str) -> ChatResponse:
    return ChatResponse(message=ChatMessage(role="assistant", content=text), delta=piece)
