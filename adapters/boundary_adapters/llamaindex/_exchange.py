"""One request to the gate, and what its asker is given."""

from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any

from llama_index.core.schema import NodeWithScore
from pydantic_core import to_json

from boundary_adapters._documents import Retrieved, for_asker
from boundary_adapters.llamaindex._nodes import to_evidence, to_node
from boundary_core import Admitted, AuditError, Code, Decision, Evidence, Finding, Gate, Options, Result, Turn

Generate = Callable[[str, Admitted], Any]


class Exchange:
    """A response shares `nodes` and `metadata`, which change in place if a stream is withheld at its end."""

    result: Result  # the last word so far
    _turn: Turn

    def __init__(self, gate: Gate, query: Any, options: Options) -> None:
        self.gate, self.query, self.options = gate, query, options
        self.question: str = query  # as it was put to the retriever
        self.refused = False
        self.retrieved = Retrieved(gate, to_evidence, to_node)
        self.nodes: list[NodeWithScore] = []
        self.metadata: dict[str, Any] = {}

    @property
    def decision(self) -> Decision:
        return self.result.decision

    @property
    def text(self) -> str:
        """The guidance, or the released answer; a structured one as JSON."""
        answer = self.decision.guidance if self.refused else self.result.answer
        return answer if isinstance(answer, str) else to_json(answer).decode()

    def screen(self) -> None:
        with self._recording():
            self.stop(self.gate.screen(self.query, **self.options).decision)

    async def ascreen(self) -> None:
        with self._recording():
            self.stop((await self.gate.ascreen(self.query, **self.options)).decision)

    def begin(self, docs: Any) -> None:
        with self._recording():
            self._open(self.gate.begin(self.query, docs, **self.options))

    async def abegin(self, docs: Any) -> None:
        with self._recording():
            self._open(await self.gate.abegin(self.query, docs, **self.options))

    def withhold(self, cause: str) -> None:
        with self._recording():
            self.stop(self.gate.refuse(self.query, _withheld(cause), **self.options))

    async def awithhold(self, cause: str) -> None:
        with self._recording():
            self.stop(await self.gate.arefuse(self.query, _withheld(cause), **self.options))

    def stop(self, decision: Decision | None) -> None:
        if decision is not None:
            self._settle(Result(decision))

    def run(self, generate: Generate) -> None:
        if not self.refused:
            with self._recording():
                self._settle(self._turn.run(generate))

    async def arun(self, generate: Generate) -> None:
        if not self.refused:
            with self._recording():
                self._settle(await self._turn.arun(generate))

    def stream(self, generate: Generate) -> Generator[str, None, None]:
        """The answer in pieces, or the guidance."""
        pieces = self._pieces(generate)
        next(pieces)  # Once begun, it records its end even if nobody reads it.
        return pieces

    async def astream(self, generate: Generate) -> AsyncGenerator[str, None]:
        pieces = self._apieces(generate)
        await anext(pieces)
        return pieces

    def _pieces(self, generate: Generate) -> Generator[str, None, None]:
        gap = ""
        if self.refused:
            yield ""
        else:
            stream = self._turn.stream(generate)
            with self._recording():
                try:
                    yield ""
                    for piece in stream:
                        gap = "\n\n"
                        yield piece
                except GeneratorExit:
                    with self._recording():
                        stream.close()
                    raise
                self._settle(stream.result)
        if self.refused:
            yield gap + self.text

    async def _apieces(self, generate: Generate) -> AsyncGenerator[str, None]:
        gap = ""
        if self.refused:
            yield ""
        else:
            stream = self._turn.stream(generate)
            with self._recording():
                try:
                    yield ""
                    async for piece in stream:
                        gap = "\n\n"
                        yield piece
                except GeneratorExit:
                    with self._recording():
                        await stream.aclose()
                    raise
                self._settle(stream.result)
        if self.refused:
            yield gap + self.text

    def _open(self, turn: Turn) -> None:
        self._turn, decision = turn, turn.decision
        if decision.allowed:
            rules = self.options.get("rules") or {}
            instructions = [Evidence(id=id, text=f"Rule for the response: {rules[id]}") for id in rules]
            self.nodes[:] = self.retrieved.copies([*decision.evidence, *decision.context, *instructions])
            purpose = (self.gate.policy.purposes or {}).get(self.options.get("purpose", "answer"))
            for node in self.nodes if purpose and purpose.citations else ():
                node.metadata["cite_as"] = f"[{node.node_id}]"  # A prompt shows no ids otherwise.
        self._settle(Result(decision))

    def _settle(self, result: Result) -> None:
        self.result, self.refused = result, not result.decision.allowed
        if self.refused:
            self.nodes.clear()
            self.metadata.clear()
        self.metadata.update({node.node_id: node.metadata for node in self.nodes})
        self.metadata.update(decision=for_asker(self.gate, result.decision), provenance=result.provenance)

    @contextmanager
    def _recording(self) -> Iterator[None]:
        try:
            yield
        except AuditError as error:
            self.stop(error.decision)


def _withheld(cause: str) -> Finding:
    return Finding(Code.OUTPUT_WITHHELD, cause, cause)
