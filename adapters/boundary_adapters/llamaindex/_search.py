"""Retrieval from inside the gate, which runs it only for a request that may be answered."""

from collections.abc import Callable, Sequence

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import QueryBundle

from boundary_adapters._calls import Call
from boundary_adapters.llamaindex._exchange import Exchange, as_hook
from boundary_adapters.llamaindex._soundness import check_earlier_stages, check_retriever
from boundary_core import Evidence, Principal

RetrieverFor = BaseRetriever | Callable[[Principal | None], BaseRetriever]


class Search:
    def __init__(self, retriever: RetrieverFor | None, stages: Sequence[BaseNodePostprocessor]) -> None:
        self._retriever = retriever if callable(retriever) else check_retriever(retriever)
        self._stages = tuple(stages)
        check_earlier_stages(self._stages)

    async def decide(self, call: Call, exchange: Exchange, asked: QueryBundle | None = None) -> None:
        async def retrieve(question: str) -> list[Evidence]:
            exchange.question, retriever = question, self._retriever
            if not isinstance(retriever, BaseRetriever):
                retriever = check_retriever(retriever(exchange.options.get("principal")))
            bundle = bundle_for(question, asked)
            nodes = await call(retriever, "retrieve", bundle)
            for stage in self._stages:
                nodes = await call(stage, "postprocess_nodes", nodes, bundle)
            return exchange.evidence(nodes)

        await exchange.begin(call, as_hook(call, retrieve))


def bundle_for(question: str, asked: QueryBundle | None) -> QueryBundle:
    """The caller's bundle may bring an embedding, which does not fit a rewritten question."""
    return asked if asked and asked.query_str == question else QueryBundle(question)
