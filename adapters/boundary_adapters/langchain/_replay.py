"""Which earlier turns a model is shown, in a chat and in an agent's thread."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypedDict

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import Runnable
from langchain_core.runnables.base import coerce_to_runnable

from boundary_adapters._calls import Call
from boundary_adapters._history import History, Stamp
from boundary_adapters.langchain._config import searching_for
from boundary_adapters.langchain._documents import read_documents
from boundary_core import Gate, Options

# From ids to the documents as they are now, such as a vector store's `get_by_ids`.
Refetch = Callable[[list[str]], Any]


class Earlier(TypedDict):
    question: str
    answer: str
    stamp: Stamp


def as_messages(turns: Iterable[Earlier]) -> list[BaseMessage]:
    return [said for turn in turns for said in (HumanMessage(turn["question"]), AIMessage(turn["answer"]))]


class Replay:
    def __init__(self, gate: Gate, refetch: Refetch | None) -> None:
        self._gate = gate
        self._refetch: Runnable[list[str], Any] | None = refetch and coerce_to_runnable(refetch)

    async def usable(self, call: Call, stamps: Sequence[Any], options: Options) -> list[bool]:
        """For each earlier answer, whether it is this principal's and all of its sources still pass."""
        history = History(stamps, options.get("principal"))
        if self._refetch and history.documents:
            with searching_for(options), history.refetching() as (ids, found):
                found += read_documents(await call(self._refetch, "invoke", ids))
        sources = history.documents
        return history.replayable(await call(self._gate, "readmit", sources, **options) if sources else ())
