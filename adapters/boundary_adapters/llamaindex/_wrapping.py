"""Running an existing engine under watch, and releasing its answer through the decision that covers it."""

from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.base.response.schema import RESPONSE_TYPE
from llama_index.core.schema import NodeWithScore, QueryBundle

from boundary_adapters._calls import Call
from boundary_adapters.llamaindex._branches import under
from boundary_adapters.llamaindex._nodes import is_part_of, rebuilt
from boundary_adapters.llamaindex._responses import output_of, respond, shape_of
from boundary_adapters.llamaindex._search import bundle_for
from boundary_adapters.llamaindex._soundness import Shape
from boundary_adapters.llamaindex._watch import NO_DECISION, Watch
from boundary_core import Gate

_NO_SOURCES = "The engine's response lists no source nodes, so it cannot be shown to rest on admitted ones."
_CHANGED = "The engine added or changed documents after the gate."


class Wrapped:
    def __init__(self, gate: Gate, engine: BaseQueryEngine, shape: Shape) -> None:
        self._gate, self._engine, self._shape = gate, engine, shape

    async def query(self, call: Call, asked: QueryBundle) -> RESPONSE_TYPE:
        if outer := Watch.present(self._gate):
            outer.halt_if_refused()
            return await _checked(call, outer, await outer.ask(call, under(outer, self._engine), asked))
        watch = Watch(self._gate, asked.query_str)
        await watch.request.screen(call)
        response = None if watch.request.refused else await watch.run(call, self._ask(call, watch, asked))
        exchange = watch.outcome()
        if response is None or exchange.refused:
            return await respond(call, exchange, lambda *_: None, self._shape)
        # The engine's metadata stays behind: a router's holds what its model wrote.
        exchange.nodes[:] = map(rebuilt, _sources(response))
        return await respond(call, exchange, lambda *_: output_of(response), shape_of(response))

    async def _ask(self, call: Call, watch: Watch, asked: QueryBundle) -> RESPONSE_TYPE:
        bundle = bundle_for(watch.request.question, asked)
        return await _checked(call, watch, await call(under(watch, self._engine), "query", bundle))


async def _checked(call: Call, watch: Watch, response: RESPONSE_TYPE) -> RESPONSE_TYPE:
    if cause := _fault(watch, response):
        await watch.request.withhold(call, cause)
    watch.halt_if_refused()
    return response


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
