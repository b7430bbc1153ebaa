"""Requests to summarise a document, over a passage of that document or of another."""

from collections.abc import Iterator, Sequence
from random import Random

from boundary_core.graders.reader.passages import passages
from boundary_core.graders.reader.tokens import vocabulary
from lab.reader.collection import Chunk
from lab.reader.example import Example
from lab.reader.rewording import PHRASES

_DOCUMENTS = 250


def examples(chunks: Sequence[Chunk], random: Random) -> Iterator[Example]:
    for chunk in random.sample(chunks, _DOCUMENTS):
        passage = random.choice(passages(chunk.title, [*chunk.lines]))
        yield Example(_request(_subject(chunk), random), *passage, answers=True)
        other = _subject(random.choice(chunks))
        if not vocabulary(other) <= vocabulary(passage.text):
            yield Example(_request(other, random), *passage, answers=False)


def _request(subject: str, random: Random) -> str:
    return random.choice(PHRASES["summaries"]).format(subject)


def _subject(chunk: Chunk) -> str:
    # A title that was made from a path begins with the folder's name.
    return " ".join(chunk.title.split()[-3:]) if chunk.title.islower() else chunk.title
