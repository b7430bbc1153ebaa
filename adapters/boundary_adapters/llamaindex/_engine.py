"""A query engine for which STOP and REVIEW are ordinary responses."""

from collections.abc import Sequence
from typing import Any

from llama_index.core import Settings
from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.base.response.schema import RESPONSE_TYPE
from llama_index.core.llms import LLM
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.prompts.mixin import PromptMixinType
from llama_index.core.response_synthesizers import BaseSynthesizer, get_response_synthesizer
from llama_index.core.schema import NodeWithScore, QueryBundle, QueryType

from boundary_adapters._calls import Call, awaiting, blocking, complete
from boundary_adapters.llamaindex._caller import for_caller
from boundary_adapters.llamaindex._exchange import as_hook
from boundary_adapters.llamaindex._postprocessor import checked
from boundary_adapters.llamaindex._responses import output_of, respond
from boundary_adapters.llamaindex._search import RetrieverFor, Search
from boundary_adapters.llamaindex._soundness import Gated, check_engine, check_synthesizer
from boundary_adapters.llamaindex._watch import open_exchange
from boundary_adapters.llamaindex._wrapping import Wrapped
from boundary_core import Gate, PolicyError


@for_caller("aquery")
class GatedQueryEngine(Gated):
    """Answers only on ALLOW, and only from the admitted nodes. Make it the outermost engine.

    A response's `metadata` holds the "decision", and the "provenance" of a released answer. On STOP and
    REVIEW its text is the guidance and it has no nodes. What cannot be gated raises `PolicyError` here.

    Args:
        retriever: A retriever, or a function from the principal to one.
        llm: The answering model. Left out, it is `Settings.llm`.
        node_postprocessors: They run before the gate.
        response_synthesizer: Your own, in place of `llm` and `synthesis`.
        engine: In place of all those, an engine whose every retrieval ends in a `BoundaryPostprocessor`.
        synthesis: Keywords of `get_response_synthesizer`, such as `streaming` and `output_cls`.
    """

    def __init__(
        self,
        gate: Gate,
        *,
        retriever: RetrieverFor | None = None,
        llm: LLM | None = None,
        node_postprocessors: Sequence[BaseNodePostprocessor] = (),
        response_synthesizer: BaseSynthesizer | None = None,
        engine: BaseQueryEngine | None = None,
        **synthesis: Any,
    ) -> None:
        self.gate = checked(gate)
        self._wrapped: Wrapped | None = None
        if engine is not None:
            if retriever or llm or node_postprocessors or response_synthesizer or synthesis:
                raise PolicyError("`engine` brings its own retriever, model and settings. Give it alone.")
            self.shape = check_engine(gate, engine, outermost=True)
            self._wrapped = Wrapped(gate, engine, self.shape)
            self._modules: PromptMixinType = {"engine": engine}
            super().__init__(engine.callback_manager)
            return
        if response_synthesizer and (llm or synthesis):
            raise PolicyError(
                "`response_synthesizer` brings its own model and settings. Leave out the others."
            )
        self._search = Search(retriever, node_postprocessors)
        self._synthesizer = response_synthesizer or get_response_synthesizer(llm or Settings.llm, **synthesis)
        self.shape = check_synthesizer(self._synthesizer)
        self._modules = {"response_synthesizer": self._synthesizer}
        super().__init__(self._synthesizer.callback_manager)

    def query(self, str_or_query_bundle: QueryType) -> RESPONSE_TYPE:
        return super().query(_bundled(str_or_query_bundle))

    async def aquery(self, str_or_query_bundle: QueryType) -> RESPONSE_TYPE:
        return await super().aquery(_bundled(str_or_query_bundle))

    def _get_prompt_modules(self) -> PromptMixinType:
        return self._modules

    def _query(self, query_bundle: QueryBundle) -> RESPONSE_TYPE:
        return complete(self._answer(blocking, query_bundle))

    async def _aquery(self, query_bundle: QueryBundle) -> RESPONSE_TYPE:
        return await self._answer(awaiting, query_bundle)

    async def _answer(self, call: Call, asked: QueryBundle) -> RESPONSE_TYPE:
        async def synthesize(nodes: list[NodeWithScore]) -> RESPONSE_TYPE:
            response: RESPONSE_TYPE = await call(self._synthesizer, "synthesize", exchange.question, nodes)
            return response

        async def generate(*_: object) -> object:
            return output_of(await synthesize(exchange.nodes))

        if self._wrapped:
            return await self._wrapped.query(call, asked)
        watch, exchange = open_exchange(self.gate, asked.query_str)
        await self._search.decide(call, exchange, asked)
        if watch:  # The wrapper above releases the answer.
            return await synthesize(await watch.admit(call, exchange))
        return await respond(call, exchange, as_hook(call, generate), self.shape)


def _bundled(question: QueryType) -> QueryBundle:
    """LlamaIndex raises on a question that is not text. In a bundle it reaches the gate, which records it."""
    return question if isinstance(question, QueryBundle) else QueryBundle(question)
