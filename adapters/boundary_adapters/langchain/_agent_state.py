"""What the middleware keeps: JSON values in a thread's checkpoints, and the rest for one run only."""

from dataclasses import dataclass, field
from typing import Annotated, Any, NotRequired, TypedDict

from langchain.agents.middleware.types import AgentState, OmitFromInput, PrivateStateAttr

from boundary_adapters.langchain._replay import Earlier
from boundary_core import Evidence, Result, Turn


class Answered(Earlier):
    message_id: str
    topic: str  # the wording that its evidence was graded on


class Thread(TypedDict):
    owner: str
    answered: list[Answered]


class Asked(TypedDict):
    """The request of this run, kept apart from the messages, which other middleware may rewrite."""

    message_id: str | None
    question: str | None


class GateState(AgentState[Any]):
    decision: NotRequired[Annotated[dict[str, Any] | None, OmitFromInput]]
    provenance: NotRequired[Annotated[dict[str, Any] | None, OmitFromInput]]
    gate_thread: NotRequired[Annotated[Thread, PrivateStateAttr]]
    gate_asked: NotRequired[Annotated[Asked, PrivateStateAttr]]
    gate_run: NotRequired[Annotated[Any, PrivateStateAttr]]  # a sealed `Run`


@dataclass(repr=False)
class Run:
    """No checkpoint holds this, so a resumed run is screened, retrieved for and judged afresh."""

    earlier: list[Answered]  # the turns that may be replayed
    found: dict[str, Any] = field(default_factory=dict)  # unjudged, by search
    shown: list[Evidence] = field(default_factory=list)  # all that the model has been given
    topic: str = ""
    turn: Turn | None = None
    result: Result | None = None
    answered: Answered | None = None
