"""Stand-ins for an index and a model, so that the service runs offline. Put your own in their place."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence

from boundary_core import Evidence


def _document(id: str, topic: str, text: str, **metadata: object) -> Evidence:
    return Evidence(id=id, text=text, metadata={"topic": topic, "status": "approved", **metadata})


DOCUMENTS = [
    _document("leave", "leave", "Employees get 25 days of annual leave a year.", groups=["staff"]),
    _document("leave-plan", "leave", "Leave will fall to 22 days.", groups=["staff"], status="draft"),
    _document("merger", "merger", "The merger with Northwind closes in March.", groups=["board"]),
    _document("travel", "hotel", "A hotel may cost 120 euros a night.", groups=["staff"], hotel_limit=120),
    _document("expenses", "hotel", "A hotel may cost 150 euros a night.", groups=["staff"], hotel_limit=150),
    *(
        _document(f"pay-u{n}", "salary", f"The salary of u{n} is {41_000 + 137 * n} euros.", people=[f"u{n}"])
        for n in range(1, 51)
    ),
]


def retrieve(question: str) -> list[Evidence]:
    """Like many an index, it knows nothing of who may read what."""
    words = set(re.findall(r"\w+", question.lower()))
    return [document for document in DOCUMENTS if document.metadata["topic"] in words]


async def generate(question: str, evidence: Sequence[Evidence]) -> AsyncIterator[str]:
    """Repeats all that it is given, a word at a time, so that nothing it was shown can go unseen."""
    for word in re.findall(r"\s*\S+", " ".join(f"{document.text} [{document.id}]" for document in evidence)):
        await asyncio.sleep(0.005)
        yield word
