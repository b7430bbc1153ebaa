"""Draws examples from labelled collections: each answer, and the wrong passages that would tempt."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from random import Random

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from boundary_core.graders.reader.passages import excerpt, passages
from boundary_core.graders.runtime import Embedder
from boundary_core.text.terms import terms
from lab.reader.collection import Chunk, Collection, Place, Question
from lab.reader.example import Example

# The share of passages that are cut down to a line or two, which is cheap to learn from.
_SHORT = 0.25
_LINES = 8
_TEMPTING = 10

Tempting = list[Place]


def retrieve(collection: Collection, embedder: Embedder) -> list[Tempting]:
    """For each question, a line of each passage that a retriever ranks high, and that does not answer."""
    if len(collection.chunks) == 1:
        return [[] for _ in collection.questions]
    cut = [each for chunk in collection.chunks for each in _cut(chunk)]
    texts = [excerpt(chunk.title, [chunk.lines[number] for number in span]).text for chunk, span in cut]
    asked = [question.text for question in collection.questions]
    words = TfidfVectorizer(analyzer=terms).fit(texts)
    nearness = (words.transform(asked) @ words.transform(texts).T).toarray()
    nearness += embedder.embed(asked) @ embedder.embed(texts).T
    return [
        [_nearest_line(cut[n], question) for n in np.argsort(-row)[:_TEMPTING] if _is_wrong(question, cut[n])]
        for question, row in zip(collection.questions, nearness, strict=True)
    ]


def examples(asked: Sequence[tuple[Question, Tempting]], random: Random) -> Iterator[Example]:
    """Whoever writes unanswerable questions favours some openings, so those are thinned out."""
    counts = Counter((_opening(question), bool(question.answers)) for question, _ in asked)
    for question, tempting in asked:
        answered, unanswered = (counts[_opening(question), side] + 3 for side in (True, False))
        if question.answers:
            yield from _of_answered(question, tempting, random, wrong=max(0.75, 1.6 - unanswered / answered))
        elif random.random() < 1.2 * answered / unanswered:
            yield from _of_unanswered(question, tempting, random)


def _of_answered(question: Question, tempting: Tempting, random: Random, wrong: float) -> Iterator[Example]:
    place = question.answers[0] if random.random() < 0.75 else random.choice(question.answers)
    answer = tuple(text for each in question.answers for text in each.texts)
    numbers = _around(place, random)
    yield _example(question, place.chunk, numbers, random, answer)
    others = [Place(each.chunk, _around(each, random)) for each in _some(tempting, random)]
    # The same passage less its answer is the hardest wrong one there is.
    without = Place(place.chunk, [number for number in numbers if number not in place.span])
    if without.span and _is_wrong(question, without) and (not others or random.random() < 0.2):
        others.insert(0, without)
    for chunk, numbers in others[: int(wrong + random.random())]:
        yield _example(question, chunk, numbers, random)


def _of_unanswered(question: Question, tempting: Tempting, random: Random) -> Iterator[Example]:
    near = question.near
    found = [_nearest_line(near, question) if len(near.span) > 3 else near] if near else []
    if not found or random.random() < 0.25:
        found += _some(tempting, random)[:1]
    around = (Place(place.chunk, _around(place, random)) for place in found)
    return (_example(question, *place, random) for place in around if _is_wrong(question, place))


def _some(tempting: Tempting, random: Random) -> list[Place]:
    """Mostly the first. A model that meets only hard cases forgets that other subjects are wrong too."""
    return random.choices(tempting, [1 / rank for rank, _ in enumerate(tempting, 1)], k=2) if tempting else []


def _example(
    question: Question, chunk: Chunk, numbers: Sequence[int], random: Random, answer: tuple[str, ...] = ()
) -> Example:
    # An answer may need its title, so that is seldom left out, and as seldom for a wrong passage.
    passage = excerpt(
        chunk.title if random.random() < 0.9 else "", [chunk.lines[number] for number in numbers]
    )
    return Example(question.text, *passage, bool(answer), answer)


def _around(place: Place, random: Random) -> Sequence[int]:
    """The numbers of a passage's lines. Right and wrong ones are cut alike, or their length would tell."""
    if random.random() < _SHORT and len(place.span) < 3:
        return place.span
    return next(
        (each.span for each in _cut(place.chunk) if {*place.span} <= {*each.span}), place.span[:_LINES]
    )


def _cut(chunk: Chunk) -> list[Place]:
    """The passages that the graders would read."""
    ends = accumulate((len(each.lines) for each in passages("", [*chunk.lines])), initial=0)
    return [Place(chunk, range(*pair)) for pair in pairwise(ends)]


def _nearest_line(passage: Place, question: Question) -> Place:
    shared = [len(terms(text) & terms(question.text)) for text in passage.texts]
    return Place(passage.chunk, [passage.span[shared.index(max(shared))]])


def _is_wrong(question: Question, passage: Place) -> bool:
    for place in (*question.answers, *question.doubtful):
        # A long answer is a summary, and the rest of its page would serve too.
        if len(place.span) > 3 and place.chunk.title == passage.chunk.title:
            return False
        # Chunks overlap, so a line or a part of it may stand in two.
        if any(
            a in b or b in a for a in place.texts for b in passage.texts if min(len(a), len(b)) > 15 or a == b
        ):
            return False
    return True


def _opening(question: Question) -> str:
    words = question.text.lower().replace("'", "").split()
    return " ".join(words[: 1 + (words[0] == "how")])
