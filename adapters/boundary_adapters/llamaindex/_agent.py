"""An agent whose turn ends at the first STOP or REVIEW, and whose answer passes through the gate."""

from collections.abc import Collection, Sequence
from typing import Any

from llama_index.core.agent.workflow import AgentOutput, BaseWorkflowAgent, FunctionAgent, ReActAgent
from llama_index.core.chat_engine.types import AgentChatResponse
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemory, ChatMemoryBuffer
from llama_index.core.tools import AsyncBaseTool, QueryEngineTool, RetrieverTool, ToolOutput
from llama_index.core.workflow import Context

from boundary_adapters._calls import awaiting
from boundary_adapters.llamaindex._branches import Branches
from boundary_adapters.llamaindex._caller import for_caller
from boundary_adapters.llamaindex._chat import chat_response
from boundary_adapters.llamaindex._conversation import Conversation, Refetch
from boundary_adapters.llamaindex._postprocessor import checked
from boundary_adapters.llamaindex._soundness import Gated, check_same_gate
from boundary_adapters.llamaindex._tool import GatedTool
from boundary_adapters.llamaindex._watch import BoundarySignal, Halt, Watch
from boundary_core import BoundaryError, Gate, PolicyError


@for_caller("run")
class GatedAgent:
    """Runs a `FunctionAgent` or a `ReActAgent`. An answer that rests on no gated search is withheld.

    Args:
        agent: It searches with a `GatedTool`, or with a `QueryEngineTool` of a `GatedQueryEngine`.
        unjudged_tools: The names of its other tools, whose results reach the model as they are.
        refetch: As for `GatedChatEngine`.
    """

    def __init__(
        self,
        gate: Gate,
        agent: FunctionAgent | ReActAgent,
        *,
        unjudged_tools: Collection[str] = (),
        refetch: Refetch | None = None,
    ) -> None:
        self._gate, self._agent, self._refetch = checked(gate), agent, refetch
        self._unjudged = {unjudged_tools} if isinstance(unjudged_tools, str) else {*unjudged_tools}
        _check_agent(gate, agent, self._unjudged)

    async def run(
        self, user_msg: str, *, memory: BaseMemory | None = None, max_iterations: int | None = None
    ) -> AgentChatResponse:
        """One turn. `memory` is used as `GatedChatEngine` uses it, and the response is of the same form."""

        async def turn() -> object:
            run = _Run.of(self._agent, watch)
            output: Any = await run.run(user_msg, conversation.messages, max_iterations=max_iterations)
            return output.structured_response or output.response.content

        _check_agent(self._gate, self._agent, self._unjudged)  # Its tools can be changed at any time.
        watch = Watch(self._gate, user_msg)
        conversation = Conversation(
            self._gate, ChatMemoryBuffer.from_defaults() if memory is None else memory, self._refetch
        )
        await self._screen(watch, conversation)
        answer = None if watch.request.refused else await watch.run(awaiting, turn())
        exchange = watch.outcome()
        if not exchange.refused:
            exchange.nodes[:] = {(node.node_id, node.text): node for node in watch.issued}.values()
        await exchange.run(awaiting, lambda *_: answer)
        await conversation.remember(awaiting, exchange)
        return chat_response(exchange)

    async def _screen(self, watch: Watch, conversation: Conversation) -> None:
        async def in_context(words: str) -> str:  # The gate calls this only for words that have passed.
            await conversation.recall(awaiting)
            earlier = [message.content or "" for message in conversation.messages if message.role == "user"]
            # Alone, a follow-up says too little to be in scope. Each search is measured afresh.
            return " ".join([*earlier[-1:], words]) if self._gate.policy.question.scope else words

        watch.request.options["rewrite"] = in_context
        await watch.request.screen(awaiting)
        del watch.request.options["rewrite"]


class _Run(BaseWorkflowAgent):
    """One turn of another agent, driven through the methods by which an `AgentWorkflow` would drive it."""

    agent: BaseWorkflowAgent
    branches: Branches

    @classmethod
    def of(cls, agent: BaseWorkflowAgent, watch: Watch) -> "_Run":
        settings = {name: getattr(agent, name) for name in BaseWorkflowAgent.model_fields}
        return cls(**settings, timeout=agent._timeout, agent=agent, branches=Branches(watch))

    async def take_step(
        self, ctx: Any, llm_input: list[ChatMessage], tools: Sequence[AsyncBaseTool], memory: BaseMemory
    ) -> AgentOutput:
        self._end_if_over()
        return await self.agent.take_step(ctx, llm_input, tools, memory)

    async def handle_tool_call_results(self, ctx: Context, results: list[Any], memory: BaseMemory) -> None:
        self._end_if_over()
        await self.agent.handle_tool_call_results(ctx, results, memory)

    async def finalize(self, ctx: Context, output: AgentOutput, memory: BaseMemory) -> AgentOutput:
        return await self.agent.finalize(ctx, output, memory)

    async def _call_tool(self, ctx: Context, tool: AsyncBaseTool, tool_input: dict[str, Any]) -> ToolOutput:
        try:
            return await self.branches.run(super()._call_tool(ctx, tool, tool_input))
        except Halt:  # A workflow cannot carry this one.
            return ToolOutput(tool.metadata.get_name(), content="", raw_input=tool_input, is_error=True)

    def _end_if_over(self) -> None:
        watch = self.branches.watch
        if watch.request.refused:
            raise BoundarySignal(watch.request.decision)
        if watch.ended:  # A workflow can outlive a caller that was cancelled.
            raise BoundaryError("The turn was given up.")


def _check_agent(gate: Gate, agent: object, unjudged: set[str]) -> None:
    if not isinstance(agent, FunctionAgent | ReActAgent):
        raise PolicyError(
            f"{type(agent).__name__} cannot be gated: only in a FunctionAgent or a ReActAgent does "
            "everything that the model reads come from a listed tool."
        )
    if agent.tool_retriever:
        raise PolicyError("An agent with a `tool_retriever` cannot be gated: its tools cannot be checked.")
    tools: list[Any] = agent.tools or []
    for tool in tools:
        name = tool.metadata.name
        source = tool.query_engine if isinstance(tool, QueryEngineTool) else tool
        if isinstance(source, Gated | GatedTool):
            check_same_gate(gate, source.gate, f"The tool {name!r}")
        elif isinstance(tool, QueryEngineTool | RetrieverTool):
            raise PolicyError(
                f"The tool {name!r} is not gated. Use a GatedTool, or a GatedQueryEngine in it."
            )
        elif name not in unjudged:
            raise PolicyError(
                f"What the tool {name!r} returns would reach the model unjudged. If it returns documents, "
                "use a GatedTool. If not, name it in `unjudged_tools`."
            )
    if not tools:
        raise PolicyError("The agent has no tools, so every answer would be withheld. Give it a GatedTool.")
