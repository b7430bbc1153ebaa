"""Pairs of statements that conflict on a question, or only look as if they did."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from random import Random

from boundary_core.graders.reader.passages import lines
from boundary_core.text.terms import terms
from lab.files import lines_of, rows_of
from lab.reader.collection import TEXT, Question
from lab.reader.drawing import Tempting
from lab.reader.example import Comparison, Example

_LONGEST = 450


def written(random: Random, share: float) -> Iterator[Comparison | Example]:
    groups = [line for file in sorted(TEXT.glob("statements/*.txt")) for line in lines_of(file)]
    for line in random.sample(groups, round(share * len(groups))):
        question, _, rest = line.partition(" >> ")
        rest, _, aside = rest.partition(" !! ")
        ours, theirs = (random.sample(side.split(" == "), 2) for side in rest.split(" >< "))
        others = aside.split(" ;; ")
        pairs = [(*pair, True) for pair in zip(ours, theirs, strict=True)]
        pairs += [
            (*ours, False),
            (*theirs, False),
            (random.choice(ours + theirs), random.choice(others), False),
        ]
        yield from (_either_way(question, *pair, random) for pair in pairs)
        answer = (random.choice(ours + theirs),)
        yield Example(question, "", answer, True, answer)
        yield Example(question, "", (random.choice(others),), False)


def of_handbooks(
    data: Path, asked: Mapping[str, tuple[Question, Tempting]], random: Random
) -> Iterator[Comparison | Example]:
    """A real answer beside an invented passage, or beside other lines of its own handbook."""
    for row in rows_of(data / "handbooks/train-pairs.jsonl"):
        question, _ = asked.get(row["question"], (None, None))
        if question and question.answers:
            answer, added = " ".join(question.answers[0].texts), [line.text for line in lines(row["text"])]
            # Of three sentences, the outer two are filler.
            statement = added[1] if len(added) == 3 and random.random() < 0.7 else " ".join(added)
            if len(answer) < _LONGEST:
                yield _either_way(question.text, answer, statement, row["label"] == "conflict", random)
            if row["label"] == "conflict" and random.random() < 0.4:
                yield Example(question.text, "", tuple(added), True)
    for question, tempting in asked.values():
        answers = [" ".join(place.texts) for place in question.answers]
        nearby = [line for place in tempting[:3] for line in place.texts]
        if answers and nearby and len(answers[0]) < _LONGEST and random.random() < 0.3:
            closest = max(nearby, key=lambda line: len(terms(line) & terms(f"{question.text} {answers[0]}")))
            other = answers[1] if len(answers) > 1 and answers[1] != answers[0] else closest
            yield _either_way(question.text, answers[0], other[:_LONGEST], False, random)


def _either_way(question: str, first: str, second: str, conflict: bool, random: Random) -> Comparison:
    return Comparison(question, *random.sample([first, second], 2), conflict)
