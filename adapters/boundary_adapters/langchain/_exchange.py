"""One request through a gated chain, from its input to its result."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from langchain_core.runnables import Runnable, RunnableConfig

from boundary_adapters.langchain import _generator
from boundary_adapters.langchain._config import silence
from boundary_adapters.langchain._documents import Documents, NotDocuments
from boundary_adapters.langchain._output import Output
from boundary_core import Admitted, Code, Decision, Evidence, Finding, Gate, Options, Result, Turn


class Parts(NamedTuple):
    gate: Gate
    retriever: Runnable[str, Any] | None
    generate: Runnable[dict[str, Any], Any]


class Exchange:
    """Reads the input, and lends the gate a retriever and a generator. It decides nothing."""

    def __init__(self, parts: Parts, given: object, options: Options, config: RunnableConfig) -> None:
        self.gate, self.options = parts.gate, options
        self._retriever, self._generate = parts.retriever, parts.generate
        config = {**config, "configurable": {**config.get("configurable", {}), **options}}
        purpose = options.get("purpose", "answer")
        self._has_release_rules = not isinstance(purpose, str) or self.gate.has_release_rules(purpose)
        # Callbacks feed event streams and traces, so they see nothing that the gate may yet withhold.
        self.silent = silence(config)
        self._generator_config = self.silent if self._has_release_rules else config
        self._documents = Documents(self.gate)
        self.output = Output(self.gate, self._documents)
        self.question: Any = given.get("question") if isinstance(given, Mapping) else given
        self._given: list[Evidence] = []
        self.fault = self._read(given)

    def begin(self) -> Turn | Decision:
        if self.fault:
            return self.gate.refuse(self.question, _invalid(self.fault), **self.options)
        return self.gate.begin(self.question, self._source(self._retrieve), **self.options)

    async def abegin(self) -> Turn | Decision:
        if self.fault:
            return await self.gate.arefuse(self.question, _invalid(self.fault), **self.options)
        return await self.gate.abegin(self.question, self._source(self._aretrieve), **self.options)

    def opening(self, decision: Decision) -> list[dict[str, Any]]:
        """The chunk that announces ALLOW. It waits for the first text if the output may yet be withheld."""
        return [self.output.piece(decision, "")] if decision.allowed and not self._has_release_rules else []

    def end(self, result: Result) -> None:
        """Is told how the request ended, before the asker is."""

    async def aend(self, result: Result) -> None:
        pass

    def inputs(self, question: str, admitted: Admitted) -> dict[str, Any]:
        inputs: dict[str, Any] = {"question": question, "context": self._documents.passages(admitted)}
        if admitted.context:
            inputs["reference"] = self._documents.passages(admitted.context)
        if admitted.rules:
            inputs["rules"] = dict(admitted.rules)
        return inputs

    def generate(self, question: str, admitted: Admitted) -> Any:
        inputs = self.inputs(question, admitted)
        return _generator.plain(self._generate.invoke(inputs, self._generator_config))

    async def agenerate(self, question: str, admitted: Admitted) -> Any:
        inputs = self.inputs(question, admitted)
        return _generator.plain(await self._generate.ainvoke(inputs, self._generator_config))

    def stream(self, question: str, admitted: Admitted) -> Any:
        if _generator.streams_drafts(self._generate):
            return self.generate(question, admitted)
        return _generator.stream(self._generate, self.inputs(question, admitted), self._generator_config)

    async def astream(self, question: str, admitted: Admitted) -> Any:
        if _generator.streams_drafts(self._generate):
            return await self.agenerate(question, admitted)
        inputs = self.inputs(question, admitted)
        return await _generator.astream(self._generate, inputs, self._generator_config)

    def _read(self, given: object) -> str | None:
        """Return what is wrong with the input's shape. Any other key in it is ignored."""
        if isinstance(given, Mapping) and "question" not in given:
            return 'The input has no "question".'
        if self._retriever is not None:
            return None
        if not isinstance(given, Mapping) or "context" not in given:
            return 'The input has no "context", and the chain has no retriever.'
        try:
            self._given = self._documents.read(given["context"])
        except NotDocuments as fault:
            return f'"context" {fault}.'
        return None

    def _source(self, retrieve: Callable[[str], Any]) -> Any:
        return self._given if self._retriever is None else retrieve

    def _retrieve(self, question: str) -> list[Evidence]:
        assert self._retriever is not None
        return self._documents.read(self._retriever.invoke(question, self.silent))

    async def _aretrieve(self, question: str) -> list[Evidence]:
        assert self._retriever is not None
        return self._documents.read(await self._retriever.ainvoke(question, self.silent))


def _invalid(cause: str) -> Finding:
    return Finding(Code.INPUT_INVALID, cause, cause)
