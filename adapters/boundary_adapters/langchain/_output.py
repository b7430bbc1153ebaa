"""What the asker gets, whole or in chunks that add up to the whole."""

from typing import Any

from langchain_core.runnables import AddableDict

from boundary_adapters._documents import text_of
from boundary_adapters.langchain._documents import View, view_of
from boundary_core import Decision, Gate, Result


class _Correction(AddableDict):
    """Replaces what it is added to. Python asks a subclass on the right of `+` first."""

    def __radd__(self, other: AddableDict) -> AddableDict:
        return AddableDict({**other, **self})


class Output:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._viewed: tuple[Decision, View] | None = None
        self._announced = False

    def view(self, decision: Decision) -> View:
        """Made once for the generator and the asker: the copies are much of a request's cost."""
        if not self._viewed or self._viewed[0] is not decision:
            self._viewed = decision, view_of(self._gate, decision)
        return self._viewed[1]

    def whole(self, result: Result) -> dict[str, Any]:
        return self._heading(result.decision) | _released(result)

    def piece(self, decision: Decision, text: str) -> AddableDict:
        """The next chunk. The first one carries the decision."""
        heading = {} if self._announced else self._heading(decision)
        self._announced = True
        return AddableDict(heading, answer=text)

    def ending(self, result: Result) -> AddableDict:
        """The last chunk, once all of the answer's text has been sent."""
        if not result.decision.allowed:
            return (_Correction if self._announced else AddableDict)(self._heading(result.decision))
        return AddableDict(self.piece(result.decision, "") | _released(result), answer="")

    def _heading(self, decision: Decision) -> dict[str, Any]:
        view = self.view(decision)
        return {
            "decision": view.decision,
            "answer": "" if decision.allowed else decision.guidance,
            "documents": [*view.documents],
        }


def _released(result: Result) -> dict[str, Any]:
    if result.provenance is None:
        return {}
    structured = {} if isinstance(result.answer, str) else {"structured": result.answer}
    return {"answer": text_of(result.answer), "provenance": result.provenance, **structured}
