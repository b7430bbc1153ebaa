"""A model that counts its calls, and the pieces of a small application around it."""

import asyncio
import json
import re
from contextlib import closing
from functools import reduce
from operator import add
from typing import Any
from uuid import uuid4

from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.retrievers import BaseRetriever

from boundary_adapters._identity import current_options
from boundary_core import Principal
from tests.support import ANA, TEXT

ANSWER = "You get 25 days."
SECRET = "The director earns ZEBRA a year."
BEN = Principal(id="u99", groups={"staff"}, tenant="acme")
READERS = {"documents": {"readers": {"groups": "acl"}}}
LEAVE = Document(TEXT, id="leave", metadata={"acl": ["staff", "KIWI"], "page": 3})
PAY = Document(SECRET, id="pay", metadata={"acl": ["board"]})
PROMPT = ChatPromptTemplate.from_template("{context}\n\n{question}")


class Model(BaseChatModel):
    """Gives its replies in turn, and then repeats the last. A reply that is an error is raised."""

    replies: list[Any] = [ANSWER]  # noqa: RUF012  # pydantic copies defaults
    prompts: list[Any] = []  # noqa: RUF012
    tokens: int = 0
    open_streams: int = 0

    @property
    def _llm_type(self):
        return "scripted"

    @property
    def calls(self):
        return len(self.prompts)

    def bind_tools(self, tools, **keywords):
        return self.bind()

    def _reply(self, messages):
        self.prompts.append(messages)
        reply = self.replies[min(self.calls, len(self.replies)) - 1]
        if isinstance(reply, Exception):
            raise reply
        return reply.model_copy(deep=True) if isinstance(reply, AIMessage) else AIMessage(reply)

    def _generate(self, messages, stop=None, run_manager=None, **keywords):
        return ChatResult(generations=[ChatGeneration(message=self._reply(messages))])

    def _stream(self, messages, stop=None, run_manager=None, **keywords):
        reply = self._reply(messages)
        content = reply.content
        self.open_streams += 1
        try:
            for part in re.findall(r"\S+\s*", content) if isinstance(content, str) else zip(content):
                self.tokens += 1
                yield ChatGenerationChunk(message=AIMessageChunk(part if isinstance(part, str) else [*part]))
            if calls := [{**call, "args": json.dumps(call["args"])} for call in reply.tool_calls]:
                yield ChatGenerationChunk(message=AIMessageChunk("", tool_call_chunks=calls))
        finally:
            self.open_streams -= 1

    async def _astream(self, messages, stop=None, run_manager=None, **keywords):
        with closing(self._stream(messages)) as chunks:
            for chunk in chunks:
                yield chunk


class Retriever(BaseRetriever):
    """Finds its documents for any query, or those that a mapping lists for the query."""

    found: Any
    queries: list[str] = []  # noqa: RUF012
    acted_as: Any = None

    def _get_relevant_documents(self, query, *, run_manager):
        self.queries.append(query)
        self.acted_as = current_options()
        found = self.found[query] if isinstance(self.found, dict) else self.found
        if isinstance(found, Exception):
            raise found
        return found


def calling(*queries, tool="search", text="", also=()):
    calls = [(tool, {"query": query}) for query in queries] + [*also]
    return AIMessage(text, tool_calls=[{"name": n, "args": args, "id": str(uuid4())} for n, args in calls])


def documents_of(scenario):
    return [Document(d["text"], id=d["id"], metadata=d["metadata"]) for d in scenario.docs]


def asking(principal=ANA, **options):
    return {"configurable": {"principal": principal, **options}}


def collect(chunks):
    async def gather():
        return [chunk async for chunk in chunks]

    return asyncio.run(gather())


def unwritable(after=0):
    """An audit destination that fails once it has taken this many records."""
    taken = []

    def write(line):
        if len(taken) >= after:
            raise OSError("The disk is full.")
        taken.append(line)

    return write


ENTRY_POINTS = {
    "invoke": lambda chain, given, config: chain.invoke(given, config),
    "ainvoke": lambda chain, given, config: asyncio.run(chain.ainvoke(given, config)),
    "stream": lambda chain, given, config: reduce(add, chain.stream(given, config)),
    "astream": lambda chain, given, config: reduce(add, collect(chain.astream(given, config))),
    "batch": lambda chain, given, config: chain.batch([given], config)[0],
    "abatch": lambda chain, given, config: asyncio.run(chain.abatch([given], config))[0],
}
