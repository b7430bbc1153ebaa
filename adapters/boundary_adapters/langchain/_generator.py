"""A runnable as the gate's generator: its reply becomes text, a stream of text, or one structured whole."""

from collections.abc import AsyncIterator, Iterable, Iterator
from functools import reduce
from itertools import chain
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.output_parsers import BaseCumulativeTransformOutputParser
from langchain_core.runnables import (
    Runnable,
    RunnableAssign,
    RunnableConfig,
    RunnableParallel,
    RunnablePassthrough,
    RunnablePick,
    RunnableSequence,
    RunnableWithFallbacks,
)
from langchain_core.runnables.base import RunnableBindingBase, coerce_to_runnable
from langchain_core.runnables.config import merge_configs

from boundary_core import Admitted, Evidence, fill_rules


def as_generator(generate: Any) -> Runnable[dict[str, Any], Any]:
    return coerce_to_runnable(_fill_rules if generate is fill_rules else generate)


def _fill_rules(inputs: dict[str, Any]) -> str:
    admitted = Admitted(
        Evidence(id=d.id, text=d.page_content, metadata=d.metadata) for d in inputs["context"]
    )
    admitted.rules = inputs.get("rules", {})
    return fill_rules(inputs["question"], admitted)


def plain(reply: Any) -> Any:
    """A message's text, without its other blocks. Anything else is left whole."""
    return str(reply.text) if isinstance(reply, BaseMessage) else reply


def added_up(chunks: Iterable[Any]) -> Any:
    """The whole that chunks make. One that cannot be added replaces what came before, as in LangChain."""

    def add(whole: Any, chunk: Any) -> Any:
        try:
            return whole + chunk
        except TypeError:
            return chunk

    return reduce(add, chunks, None)


def streams_drafts(runnable: Runnable[Any, Any]) -> bool:
    """Whether each chunk is the whole output so far, as a JSON parser's is. Those must not be added up."""
    match runnable:
        case RunnableSequence(steps=steps):
            for step in reversed(steps):
                if streams_drafts(step):
                    return True
                if not isinstance(step, RunnablePick | RunnablePassthrough | RunnableAssign):
                    break  # Only those hand on the chunks that they are given.
        case RunnableBindingBase(bound=inner) | RunnableAssign(mapper=inner):
            return streams_drafts(inner)
        case RunnableWithFallbacks():
            return any(map(streams_drafts, runnable.runnables))
        case RunnableParallel(steps__=branches):
            return any(map(streams_drafts, branches.values()))
    return isinstance(runnable, BaseCumulativeTransformOutputParser)


class _Brake(BaseCallbackHandler):
    """Ends the model's stream. On being closed, a step that follows a model reads the model to its end."""

    run_inline = True
    applied = False

    def on_llm_new_token(self, *arguments: Any, **keywords: Any) -> None:
        if self.applied:
            raise GeneratorExit


def stream(runnable: Runnable[Any, Any], inputs: Any, config: RunnableConfig) -> Any:
    brake = _Brake()
    chunks = runnable.stream(inputs, merge_configs(config, {"callbacks": [brake]}))
    first = next(chunks, None)
    if not isinstance(first, str | BaseMessage):
        return added_up(chain([first], chunks))

    def text() -> Iterator[Any]:
        try:
            yield plain(first)
            yield from map(plain, chunks)
        finally:
            brake.applied = True
            if hasattr(chunks, "close"):
                chunks.close()

    return text()


async def astream(runnable: Runnable[Any, Any], inputs: Any, config: RunnableConfig) -> Any:
    chunks = runnable.astream(inputs, config)
    first = await anext(chunks, None)
    if not isinstance(first, str | BaseMessage):
        return added_up([first, *[chunk async for chunk in chunks]])

    async def text() -> AsyncIterator[Any]:
        try:
            yield plain(first)
            async for chunk in chunks:
                yield plain(chunk)
        finally:
            if hasattr(chunks, "aclose"):
                await chunks.aclose()

    return text()
