"""The gate as middleware for `create_agent`."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain.agents.middleware.types import AgentMiddleware, ModelRequest, ModelResponse, hook_config
from langchain_core.messages import HumanMessage, RemoveMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime
from langgraph.types import interrupt

from boundary_adapters._calls import Call, awaiting, blocking, complete
from boundary_adapters._identity import current_options
from boundary_adapters.langchain._agent_reply import reply
from boundary_adapters.langchain._agent_state import GateState
from boundary_adapters.langchain._agent_step import Step, Update
from boundary_adapters.langchain._config import KEYWORDS, combined, keywords_in, searching_for, unobserved
from boundary_adapters.langchain._replay import Refetch, Replay
from boundary_adapters.langchain._searches import (
    Unobserved,
    holds_documents,
    seal,
    sealed_result,
    unseal,
)
from boundary_core import Code, Gate, Options, Principal

_UNRELEASED = "The run ended without an answer that the gate released. List its middleware first."


class GateMiddleware(AgentMiddleware[GateState, Any]):
    """Screens an agent's request, judges what its searches find, and checks its answer. List it first.

    The run's `context` is a `Principal`, or has the keywords of `Gate.check` as keys or attributes.
    They may also be in the config's "configurable".
    The agent's output gains "decision" and "provenance", as JSON values.

    Args:
        gate: Decides and records.
        tools: The retrieval tools, made with `response_format="content_and_artifact"`. The agent gets them.
        pause_on_review: Interrupt the run on REVIEW. Resuming asks the gate again, whatever the value.
        refetch: From ids to the documents as they are now, to judge the sources of earlier answers.
    """

    state_schema = GateState

    def __init__(
        self,
        gate: Gate,
        *,
        tools: Sequence[BaseTool],
        pause_on_review: bool = False,
        refetch: Refetch | None = None,
    ) -> None:
        if not isinstance(gate, Gate):
            raise TypeError(f"GateMiddleware needs a Gate, not {type(gate).__name__}.")
        if not isinstance(tools, Sequence) or not tools:
            raise ValueError(
                "GateMiddleware needs a list of retrieval tools, or no answer is ever permitted."
            )
        self.tools = [*map(_require_sound, tools)]
        self._names = {tool.name for tool in tools}
        self._gate, self._pauses, self._replay = gate, pause_on_review, Replay(gate, refetch)

    # Without `can_jump_to`, LangChain ignores a jump and calls the model.
    @hook_config(can_jump_to=["end"])
    def before_agent(self, state: GateState, runtime: Runtime[Any]) -> Update:
        return complete(self._start(self._step(blocking, state, runtime)))

    @hook_config(can_jump_to=["end"])
    async def abefore_agent(self, state: GateState, runtime: Runtime[Any]) -> Update:
        return await self._start(self._step(awaiting, state, runtime))

    @hook_config(can_jump_to=["end", "tools"])
    def before_model(self, state: GateState, runtime: Runtime[Any]) -> Update:
        return complete(self._judge(self._step(blocking, state, runtime)))

    @hook_config(can_jump_to=["end", "tools"])
    async def abefore_model(self, state: GateState, runtime: Runtime[Any]) -> Update:
        return await self._judge(self._step(awaiting, state, runtime))

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[Any], Any]) -> ModelResponse:
        return complete(reply(self._step(blocking, request.state, request.runtime), request, _async(handler)))

    async def awrap_model_call(self, request: ModelRequest, handler: Callable[[Any], Any]) -> ModelResponse:
        return await reply(self._step(awaiting, request.state, request.runtime), request, handler)

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        return complete(self._use_tool(request, _async(handler)))

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        return await self._use_tool(request, handler)

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: GateState, runtime: Runtime[Any]) -> Update:
        return complete(self._finish(self._step(blocking, state, runtime)))

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: GateState, runtime: Runtime[Any]) -> Update:
        return await self._finish(self._step(awaiting, state, runtime))

    def _step(self, call: Call, state: Mapping[str, Any], runtime: Any) -> Step:
        return Step(self._gate, self._replay, call, state, _options(runtime))

    async def _start(self, step: Step) -> Update:
        last = next(reversed(step.state["messages"]), None)
        asked = {"message_id": last and last.id, "question": None}
        if isinstance(last, HumanMessage):
            asked["question"] = str(last.text)
        fresh: Update = {"gate_asked": asked, "decision": None, "provenance": None}
        if step.state.get("structured_response") is not None:  # It would pass for this turn's.
            fresh["structured_response"] = None
        with unobserved():
            return fresh | await replace(step, state={**step.state, **fresh}).open()

    async def _judge(self, step: Step) -> Update:
        run, opened = step.run, Update()
        if step.state.get("decision") or (run and run.result and not run.result.decision.allowed):
            return {"jump_to": "end"}  # Other middleware has sent a stopped run back to the model.
        with unobserved():
            if run is None:
                opened = await step.open()
                run = unseal(opened["gate_run"])
            if run is None:
                return opened
            run.result = run.answered = None
            return opened | await step.judge(run)

    async def _use_tool(self, request: Any, tool: Callable[[Any], Awaitable[Any]]) -> Any:
        call = request.tool_call
        if call["name"] not in self._names:
            result = await tool(request)
            return seal(call, result) if holds_documents(result) else result
        try:
            with searching_for(_options(request.runtime)):
                return seal(call, await tool(replace(request, tool=Unobserved.of(request.tool))))
        except GraphBubbleUp:
            raise
        except Exception as error:
            return sealed_result(call, error)

    async def _finish(self, step: Step) -> Update:
        run, decision = step.run, step.state.get("decision")
        if decision and self._pauses and decision["decision"] == "REVIEW" and "reply" not in decision:
            interrupt(decision)  # Its value is ignored: only the review queue can change the decision.
            shown = [message for message in step.state["messages"] if message.id == decision["id"]]
            return {"messages": [RemoveMessage(id=m.id) for m in shown], "decision": None, "jump_to": "model"}
        if decision:
            return {}
        if not (run and run.result):
            return step.stop(await step.refuse(Code.CHECK_FAILED, _UNRELEASED)) | {"jump_to": None}
        if run.result.provenance is None:
            return step.stop(run.result.decision) | {"jump_to": None}
        thread = step.state["gate_thread"]
        return {
            "decision": run.result.decision.to_dict(),
            "provenance": run.result.provenance.to_dict(),
            "gate_thread": {**thread, "answered": [*thread["answered"], run.answered]},
            "gate_run": None,
        }


def _options(runtime: Any) -> Options:
    context = runtime.context
    if isinstance(context, Principal):
        context = {"principal": context}
    elif not isinstance(context, Mapping):
        context = {key: getattr(context, key) for key in KEYWORDS if hasattr(context, key)}
    return combined(current_options(), keywords_in(ensure_config()["configurable"]), keywords_in(context))


def _require_sound(tool: object) -> BaseTool:
    if not isinstance(tool, BaseTool):
        raise TypeError(f"GateMiddleware takes tools, not {type(tool).__name__}. See create_retriever_tool.")
    if tool.response_format != "content_and_artifact":
        raise ValueError(
            f"The tool {tool.name!r} returns text alone, so its documents cannot be judged. "
            'Make it with response_format="content_and_artifact".'
        )
    if tool.return_direct:
        raise ValueError(f"The tool {tool.name!r} has return_direct, which ends a run before it is judged.")
    return tool


def _async(function: Callable[[Any], Any]) -> Callable[[Any], Awaitable[Any]]:
    async def call(argument: Any) -> Any:
        return function(argument)

    return call
