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
from llama_index.core.schema import QueryBundle

from boundary_adapters.llamaindex._postprocessor import checked
from boundary_adapters.llamaindex._responses import arespond, output_of, respond
from boundary_adapters.llamaindex._search import RetrieverFor, Search
from boundary_adapters.llamaindex._soundness import Gated, check_engine, check_synthesizer
from boundary_adapters.llamaindex._watch import open_exchange
from boundary_adapters.llamaindex._wrapping import Wrapped
from boundary_core import Gate, PolicyError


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

    def _get_prompt_modules(self) -> PromptMixinType:
        return self._modules

    def _query(self, query_bundle: QueryBundle) -> RESPONSE_TYPE:
        if self._wrapped:
            return self._wrapped.query(query_bundle)
        watch, exchange = open_exchange(self.gate, query_bundle.query_str)
        self._search.decide(exchange, query_bundle)
        if watch:  # The wrapper above releases the answer.
            return self._synthesizer.synthesize(exchange.question, watch.admit(exchange))

        def generate(*_: object) -> object:
            return output_of(self._synthesizer.synthesize(exchange.question, exchange.nodes))

        return respond(exchange, generate, self.shape)

    async def _aquery(self, query_bundle: QueryBundle) -> RESPONSE_TYPE:
        if self._wrapped:
            return await self._wrapped.aquery(query_bundle)
        watch, exchange = open_exchange(self.gate, query_bundle.query_str)
        await self._search.adecide(exchange, query_bundle)
        if watch:
            return await self._synthesizer.asynthesize(exchange.question, await watch.aadmit(exchange))

        async def generate(*_: object) -> object:
            return output_of(await self._synthesizer.asynthesize(exchange.question, exchange.nodes))

        return await arespond(exchange, generate, self.shape)
