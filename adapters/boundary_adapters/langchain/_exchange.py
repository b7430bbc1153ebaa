"""One request through a gated chain, from its input to its result."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from langchain_core.runnables import Runnable, RunnableConfig

from boundary_adapters._calls import Call, awaiting
from boundary_adapters.langchain import _generator
from boundary_adapters.langchain._config import TwoPurposes, has_release_rules, searching_for, silence
from boundary_adapters.langchain._documents import NotDocuments, Passages, read_documents
from boundary_adapters.langchain._output import Output
from boundary_core import Admitted, AuditError, Code, Decision, Evidence, Finding, Gate, Options, Result, Turn


class Parts(NamedTuple):
    gate: Gate
    retriever: Runnable[str, Any] | None
    generate: Runnable[dict[str, Any], Any]


class Exchange:
    """Reads the input, and lends the gate a retriever and a generator. It decides nothing."""

    _decision: Decision  # known by the time that the gate calls the generator

    def __init__(
        self, parts: Parts, given: object, options: Options, config: RunnableConfig, call: Call
    ) -> None:
        self.gate, self._retriever, self._generate = parts
        self.options, self.call = options, call
        self.question: Any = given.get("question") if isinstance(given, Mapping) else given
        self._given = given
        self.output = Output(self.gate)
        config = {**config, "configurable": {**config["configurable"], **options}}
        self.silent = silence(config)  # The context ends with the run, so this is never undone.
        self._may_withhold = has_release_rules(self.gate, options)
        self._generator_config = self.silent if self._may_withhold else config

    async def answer(self) -> dict[str, Any]:
        try:
            turn = await self.begin()
            generate = self._agenerate if self.call is awaiting else self._generate_whole
            result = await self.call(turn, "run", generate) if isinstance(turn, Turn) else Result(turn)
        except AuditError as error:  # Raised, it would set off the host's fallbacks.
            result = Result(error.decision)
        await self.end(result)
        return self.output.whole(result)

    async def begin(self) -> Turn | Decision:
        given = self._given
        docs: Any = self._aretrieve if self.call is awaiting else self._retrieve
        if isinstance(purposes := self.options.get("purpose"), TwoPurposes):
            return await self.refuse(Code.INPUT_INVALID, str(purposes))
        if isinstance(given, Mapping) and "question" not in given:
            return await self.refuse(Code.INPUT_INVALID, 'The input has no "question".')
        if self._retriever is None:
            if not isinstance(given, Mapping) or "context" not in given:
                return await self.refuse(Code.INPUT_INVALID, 'The input has no "context".')
            try:
                docs = read_documents(given["context"])
            except NotDocuments as fault:
                return await self.refuse(Code.INPUT_INVALID, f'"context" {fault}.')
        turn: Turn = await self.call(self.gate, "begin", self.question, docs, **self.options)
        self._decision = turn.decision
        return turn

    async def refuse(self, code: Code, cause: str) -> Decision:
        finding = Finding(code, cause, cause)
        decision: Decision = await self.call(self.gate, "refuse", self.question, finding, **self.options)
        return decision

    async def end(self, result: Result) -> None:
        """Is told how the request ended, before the asker is."""

    def opening(self, decision: Decision) -> list[dict[str, Any]]:
        """The chunk that announces ALLOW. It waits for the first text if the output may yet be withheld."""
        return [self.output.piece(decision, "")] if decision.allowed and not self._may_withhold else []

    def inputs(self, question: str, admitted: Admitted) -> dict[str, Any]:
        view = self.output.view(self._decision)
        inputs: dict[str, Any] = {"question": question, "context": Passages(view.documents)}
        if view.reference:
            inputs["reference"] = view.reference
        if admitted.rules:
            inputs["rules"] = dict(admitted.rules)
        return inputs

    def stream(self, question: str, admitted: Admitted) -> Any:
        if _generator.streams_drafts(self._generate):
            return self._generate_whole(question, admitted)
        return _generator.stream(self._generate, self.inputs(question, admitted), self._generator_config)

    async def astream(self, question: str, admitted: Admitted) -> Any:
        if _generator.streams_drafts(self._generate):
            return await self._agenerate(question, admitted)
        inputs = self.inputs(question, admitted)
        return await _generator.astream(self._generate, inputs, self._generator_config)

    def _generate_whole(self, question: str, admitted: Admitted) -> Any:
        inputs = self.inputs(question, admitted)
        return _generator.plain(self._generate.invoke(inputs, self._generator_config))

    async def _agenerate(self, question: str, admitted: Admitted) -> Any:
        inputs = self.inputs(question, admitted)
        return _generator.plain(await self._generate.ainvoke(inputs, self._generator_config))

    def _retrieve(self, question: str) -> list[Evidence]:
        assert self._retriever is not None
        with searching_for(self.options):
            return read_documents(self._retriever.invoke(question, self.silent))

    async def _aretrieve(self, question: str) -> list[Evidence]:
        assert self._retriever is not None
        with searching_for(self.options):
            return read_documents(await self._retriever.ainvoke(question, self.silent))
