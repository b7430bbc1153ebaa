"""An exchange as the response that LlamaIndex's callers expect."""

from typing import Any

from llama_index.core.base.response.schema import (
    RESPONSE_TYPE,
    AsyncStreamingResponse,
    PydanticResponse,
    Response,
    StreamingResponse,
)
from pydantic import BaseModel

from boundary_adapters._calls import Call, awaiting
from boundary_adapters.llamaindex._exchange import Exchange, Generate
from boundary_adapters.llamaindex._soundness import Shape


class _NoStructure(PydanticResponse):
    """A refusal where a structured answer was expected: `response` is None, and the text is the guidance."""

    def __str__(self) -> str:
        return str((self.metadata or {})["decision"].guidance)

    def get_response(self) -> Response:
        return Response(str(self), self.source_nodes, self.metadata)


async def respond(call: Call, exchange: Exchange, generate: Generate, shape: Shape) -> RESPONSE_TYPE:
    if not shape.streaming:
        await exchange.run(call, generate)
        return _whole(exchange, shape)
    if call is awaiting:
        return AsyncStreamingResponse(await exchange.astream(generate), exchange.nodes, exchange.metadata)
    return StreamingResponse(exchange.stream(generate), exchange.nodes, exchange.metadata)


def output_of(response: RESPONSE_TYPE) -> Any:
    """Text, a structured answer, or a stream of text."""
    if isinstance(response, StreamingResponse | AsyncStreamingResponse):
        # A host that has read the stream, such as an evaluator, leaves its text here.
        return response.response_gen if response.response_txt is None else response.response_txt
    return response.response


def shape_of(response: RESPONSE_TYPE) -> Shape:
    streaming = isinstance(response, StreamingResponse | AsyncStreamingResponse)
    return Shape(streaming, isinstance(response, PydanticResponse))


def _whole(exchange: Exchange, shape: Shape) -> RESPONSE_TYPE:
    if isinstance(answer := exchange.result.answer, BaseModel):
        return PydanticResponse(answer, exchange.nodes, exchange.metadata)
    if shape.structured and exchange.refused:
        return _NoStructure(None, exchange.nodes, exchange.metadata)
    return Response(exchange.text, exchange.nodes, exchange.metadata)
