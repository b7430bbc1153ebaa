"""Running an existing engine under watch, and releasing its answer through the decision that covers it."""

from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.base.response.schema import RESPONSE_TYPE, Response
from llama_index.core.schema import NodeWithScore, QueryBundle

from boundary_adapters.llamaindex._branches import under
from boundary_adapters.llamaindex._exchange import Exchange
from boundary_adapters.llamaindex._nodes import is_part_of, rebuilt
from boundary_adapters.llamaindex._responses import arespond, output_of, respond, shape_of
from boundary_adapters.llamaindex._search import bundle_for
from boundary_adapters.llamaindex._soundness import Shape
from boundary_adapters.llamaindex._watch import NO_DECISION, Watch
from boundary_core import Gate

_NO_SOURCES = "The engine's response lists no source nodes, so it cannot be shown to rest on admitted ones."
_CHANGED = "The engine added or changed documents after the gate."


class Wrapped:
    def __init__(self, gate: Gate, engine: BaseQueryEngine, shape: Shape) -> None:
        self._gate, self._engine, self._shape = gate, engine, shape

    def query(self, asked: QueryBundle) -> RESPONSE_TYPE:
        if outer := Watch.present(self._gate):
            outer.halt_if_refused()
            return self._ask(outer, asked)
        watch, response = Watch(self._gate, asked.query_str), _nothing()
        watch.request.screen()
        if not watch.request.refused:
            with watch.watching():
                response = self._ask(watch, bundle_for(watch.request.question, asked))
        exchange, shape = self._conclude(watch, response)
        return respond(exchange, lambda *_: output_of(response), shape)

    async def aquery(self, asked: QueryBundle) -> RESPONSE_TYPE:
        if outer := Watch.present(self._gate):
            outer.halt_if_refused()
            return await self._aask(outer, asked)
        watch, response = Watch(self._gate, asked.query_str), _nothing()
        await watch.request.ascreen()
        if not watch.request.refused:
            async with watch.awatching():
                response = await self._aask(watch, bundle_for(watch.request.question, asked))
        exchange, shape = self._conclude(watch, response)
        return await arespond(exchange, lambda *_: output_of(response), shape)

    def _ask(self, watch: Watch, bundle: QueryBundle) -> RESPONSE_TYPE:
        response = under(watch, self._engine).query(bundle)
        if cause := _fault(watch, response):
            watch.request.withhold(cause)
        watch.halt_if_refused()
        return response

    async def _aask(self, watch: Watch, bundle: QueryBundle) -> RESPONSE_TYPE:
        response = await under(watch, self._engine).aquery(bundle)
        if cause := _fault(watch, response):
            await watch.request.awithhold(cause)
        watch.halt_if_refused()
        return response

    def _conclude(self, watch: Watch, response: RESPONSE_TYPE) -> tuple[Exchange, Shape]:
        exchange = watch.outcome()
        if exchange.refused:
            return exchange, self._shape
        exchange.nodes[:] = map(rebuilt, _sources(response))
        if selection := (response.metadata or {}).get("selector_result"):
            exchange.metadata["selector_result"] = selection
        return exchange, shape_of(response)


def _fault(watch: Watch, response: RESPONSE_TYPE) -> str | None:
    watch.halt_if_refused()
    if not watch.issued:
        return NO_DECISION
    if not (sources := _sources(response)):
        return _NO_SOURCES
    return None if all(any(is_part_of(s, node) for node in watch.issued) for s in sources) else _CHANGED


def _sources(response: RESPONSE_TYPE) -> list[NodeWithScore]:
    """A sub-question engine lists the model's partial answers too, which no release check has seen."""
    return [
        node
        for node in response.source_nodes
        if node.metadata or node.score is not None or not node.get_content().startswith("Sub question: ")
    ]


def _nothing() -> RESPONSE_TYPE:
    return Response(None)
