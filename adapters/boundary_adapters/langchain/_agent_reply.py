"""What an agent's model is shown, and what becomes of its reply."""

from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from typing import Any, NoReturn
from uuid import uuid4

from langchain.agents.middleware.types import ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langgraph.errors import GraphBubbleUp

from boundary_adapters._documents import text_of
from boundary_adapters._history import stamp
from boundary_adapters.langchain._agent_state import Answered, Run
from boundary_adapters.langchain._agent_step import Step, guidance
from boundary_adapters.langchain._config import has_release_rules, unobserved
from boundary_adapters.langchain._replay import as_messages
from boundary_adapters.langchain._searches import searches_in
from boundary_core import AuditError, Code, Result, Turn

_UNRETRIEVED = "The agent answered without retrieving, so its answer was withheld."
_MODEL_FAILED = "The agent's model failed before it had retrieved anything."
# Other response metadata, such as log probabilities, can spell out text that was cut.
_HARMLESS = ("model_name", "model_provider", "finish_reason", "stop_reason", "token_usage")


async def reply(step: Step, request: ModelRequest, model: Callable[[Any], Awaitable[Any]]) -> ModelResponse:
    question, messages = step.this_turn(request.messages)
    run = step.run
    if run is None or (run.turn is None and any(searches_in(messages))):
        return ModelResponse([AIMessage("")])  # No decision covers a call. The run's last step says so.
    present = {message.id for message in request.messages}
    earlier = [turn for turn in run.earlier if turn["message_id"] in present]
    prompt: Any = [*as_messages(earlier), HumanMessage(question), *messages]
    turn, run.turn = run.turn, None
    # Tokens reach a stream as they come, so only where the gate will release them as they are.
    flows = turn and not has_release_rules(step.gate, step.options) and not _is_marked(turn)
    try:
        with nullcontext() if flows else unobserved():
            response: ModelResponse = await model(request.override(messages=prompt))
    except BaseException as error:
        if not isinstance(error, GraphBubbleUp | GeneratorExit):
            await _record_failure(step, turn, error)
        raise
    said = [message for message in response.result if isinstance(message, AIMessage)]
    if response.structured_response is None and any(message.tool_calls for message in said):
        return ModelResponse([*map(_without_text, response.result)])
    run.result = await _release(step, turn, response, "".join(message.text for message in said))
    if run.result.provenance is None:
        return ModelResponse([guidance(run.result.decision)])
    return _released(step, run, run.result, question, response)


async def _release(step: Step, turn: Turn | None, response: ModelResponse, text: str) -> Result:
    if turn is None:
        return Result(await step.refuse(Code.EVIDENCE_MISSING, _UNRETRIEVED))
    output = text if response.structured_response is None else response.structured_response
    try:
        result: Result = await step.call(turn, "run", lambda question, evidence: output)
    except AuditError as error:
        return Result(error.decision)
    return result


def _released(step: Step, run: Run, result: Result, question: str, response: ModelResponse) -> ModelResponse:
    """The model's message holds the released text alone. Reasoning and other blocks were not checked."""
    text = text_of(result.answer)
    source = [message for message in response.result if isinstance(message, AIMessage)][-1]
    answer = AIMessage(
        text,
        id=source.id or str(uuid4()),
        name=source.name,
        usage_metadata=source.usage_metadata,
        response_metadata={k: v for k, v in source.response_metadata.items() if k in _HARMLESS},
    )
    mark = stamp(step.options.get("principal"), run.shown, [turn["stamp"] for turn in run.earlier])
    run.answered = Answered(
        question=question, answer=text, stamp=mark, message_id=str(answer.id), topic=run.topic
    )
    return ModelResponse([answer], response.structured_response)


async def _record_failure(step: Step, turn: Turn | None, error: BaseException) -> None:
    if turn is None:  # No decision has been recorded that this could be the end of.
        await step.refuse(Code.CHECK_FAILED, _MODEL_FAILED)
        return

    def fail(question: str, evidence: object) -> NoReturn:
        raise error

    with suppress(type(error), AuditError):
        await step.call(turn, "run", fail)


def _is_marked(turn: Turn) -> bool:
    return (turn.decision.basis or "").startswith("lookup")


def _without_text(message: BaseMessage) -> BaseMessage:
    """Text beside a tool call is an answer that no decision covers. Providers need the other blocks back."""
    if not isinstance(message, AIMessage):
        return message
    blocks = [] if isinstance(message.content, str) else message.content
    kept = [block for block in blocks if isinstance(block, dict) and block.get("type") != "text"]
    return message.model_copy(update={"content": kept or ""})
