"""Which earlier turns a model is shown, in a chat and in an agent's thread."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypedDict

from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import Runnable
from langchain_core.runnables.base import coerce_to_runnable

from boundary_adapters._history import History, Stamp
from boundary_adapters.langchain._calls import Call
from boundary_adapters.langchain._config import searching_for
from boundary_core import Gate, Options

log = logging.getLogger("boundary_adapters")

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
        with searching_for(options):
            sources = await self._as_they_are(call, history.documents)
        present = [source for source in sources if source]
        verdicts = iter(await call(self._gate, "readmit", present, **options) if present else ())
        return history.replayable([bool(source) and next(verdicts) for source in sources])

    async def _as_they_are(self, call: Call, sources: list[dict[str, Any]]) -> list[dict[str, Any] | None]:
        if not (self._refetch and sources):
            return [*sources]
        ids = [*dict.fromkeys(source["id"] for source in sources)]
        try:
            found: Iterable[Document] = await call(self._refetch, "invoke", ids)
            now = {d.id: {"id": d.id, "text": d.page_content, "metadata": d.metadata} for d in found}
        except Exception:
            log.exception("`refetch` failed, so no earlier answer is replayed.")
            now = {}
        return [now.get(source["id"]) for source in sources]
