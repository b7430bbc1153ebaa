"""A model that counts its calls, a retriever of fixed nodes, and one way to ask through each entry point."""

import asyncio
import re

from llama_index.core import Settings
from llama_index.core.base.response.schema import AsyncStreamingResponse, StreamingResponse
from llama_index.core.embeddings import MockEmbedding
from llama_index.core.llms import CompletionResponse, CustomLLM, LLMMetadata
from llama_index.core.node_parser import TokenTextSplitter
from llama_index.core.query_engine import CitationQueryEngine, RetrieverQueryEngine
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode
from pydantic import Field

from boundary_adapters.llamaindex import BoundaryPostprocessor, GatedQueryEngine
from boundary_core import Principal
from tests.support import QUERY, TEXT, doc, make_gate

ANSWER = "Twenty-five days a year."
SECRET = "The director's bonus is 90000."
BEN = Principal(id="u18", groups={"board"})
READERS = {"grants": [{"to": {"groups": ["staff", "board"]}}], "documents": {"readers": {"groups": "acl"}}}
LEAVE = doc(text=TEXT, acl=["staff", "acl-marker"], title="Leave")
BONUS = doc("bonus", SECRET, acl=["board"])
EMBEDDING = MockEmbedding(embed_dim=4)


class Model(CustomLLM):
    """Gives its replies in turn, and then the last again."""

    replies: list = Field(default_factory=lambda: [ANSWER])
    prompts: list = Field(default_factory=list)
    streamed: int = 0
    closed: bool = False

    @property
    def metadata(self):
        return LLMMetadata()

    def complete(self, prompt, formatted=False, **_):
        reply = self.replies[min(len(self.prompts), len(self.replies) - 1)]
        self.prompts.append(prompt)
        if isinstance(reply, Exception):
            raise reply
        return CompletionResponse(text=reply)

    def stream_complete(self, prompt, formatted=False, **_):
        text = ""
        try:
            for word in re.findall(r"\s*\S+", self.complete(prompt).text):
                self.streamed += 1
                text += word
                yield CompletionResponse(text=text, delta=word)
        finally:
            self.closed = True


# LlamaIndex's defaults would reach for a hosted model.
Settings.llm, Settings.embed_model = (
    Model(replies=[AssertionError("The default model was called.")]),
    EMBEDDING,
)


def node(document):
    text_node = TextNode(id_=document["id"], text=document["text"], metadata=document["metadata"])
    return NodeWithScore(node=text_node, score=document["score"])


class Fixed(BaseRetriever):
    def __init__(self, *documents):
        super().__init__()
        self.nodes = [node(given) if isinstance(given, dict) else given for given in documents]
        self.questions = []

    def _retrieve(self, query_bundle):
        self.questions.append(query_bundle.query_str)
        return list(self.nodes)


class Down(BaseRetriever):
    def _retrieve(self, query_bundle):
        raise ConnectionError(SECRET)


def looking_up():
    sources = [{"name": "web", "readers": "anyone"}]
    return make_gate({"lookup": {"sources": sources}}, lookup={"web": lambda question: [doc("found")]})


def holding(gate, retriever, llm, **keywords):
    """An existing engine, with the postprocessor added."""
    stages = [BoundaryPostprocessor(gate)]
    return RetrieverQueryEngine.from_args(retriever, llm=llm, node_postprocessors=stages, **keywords)


def citing(gate, retriever, llm):
    splitter = TokenTextSplitter(chunk_size=8, chunk_overlap=0)
    return CitationQueryEngine(
        retriever, llm, text_splitter=splitter, node_postprocessors=[BoundaryPostprocessor(gate)]
    )


def own(gate, retriever, llm, **keywords):
    return GatedQueryEngine(gate, retriever=retriever, llm=llm, **keywords)


def wrapped(gate, retriever, llm, **keywords):
    return GatedQueryEngine(gate, engine=holding(gate, retriever, llm, **keywords))


def query(engine, question=QUERY):
    """Return the response, read to its end, and its text."""
    response = engine.query(question)
    assert not isinstance(response, AsyncStreamingResponse)
    return response, str(response)


def aquery(engine, question=QUERY):
    async def ask():
        response = await engine.aquery(question)
        assert not isinstance(response, StreamingResponse)
        streams = isinstance(response, AsyncStreamingResponse)
        return response, str(await response.get_response() if streams else response)

    return asyncio.run(ask())
