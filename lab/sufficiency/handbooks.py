"""The handbook questions, which are labelled by chunk, as examples that are labelled by passage."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

from boundary_core.graders.runtime.encoder import Encoder
from boundary_core.graders.sufficiency.labels import label
from boundary_core.graders.sufficiency.pairs import vocabulary
from boundary_core.graders.sufficiency.passages import lines, passages
from lab.reader.collection import HELD_OUT, read
from lab.sufficiency import written
from lab.sufficiency.example import Example


@dataclass
class Candidate:
    """A passage that was retrieved for a question, with the logit that the model last gave it."""

    chunk: str
    text: str
    logit: float


@dataclass
class Question:
    text: str
    in_answering_chunks: list[Candidate] = field(default_factory=list)
    elsewhere: list[Candidate] = field(default_factory=list)


def is_held_out(identifier: str) -> bool:
    return identifier.partition("-")[0] in HELD_OUT


class Handbooks:
    def __init__(self, folder: Path) -> None:
        chunks = read(folder / "train-corpus.jsonl")
        self.titles = {chunk["id"]: label({"source": chunk["source"]}) for chunk in chunks}
        self.cut = {chunk["id"]: passages("", lines(chunk["text"])) for chunk in chunks}
        self.trained_on = [chunk for chunk in self.cut if not is_held_out(chunk)]
        self.widened = dict(passage for cut in self.cut.values() for passage in cut)
        rows = {
            row["id"]: row for row in read(folder / "train-questions.jsonl") if not is_held_out(row["id"])
        }
        self.questions = [self._question(row) for row in [*rows.values(), *_written_rows(chunks)]]
        # By page, what people told before they asked about it.
        self.stories = defaultdict[str, list[str]](list)
        for row in rows.values():
            story = row["query"].rpartition(". ")[0]
            if row["style"] == "chatty" and story and "?" not in story:
                self.stories[self.titles[(row["answer_in"] or row["retrieved"])[0]]].append(f"{story}.")
        # A passage that contradicts the answer is an answer too.
        self.restated = [
            Example(rows[row["question"]]["query"], "", row["text"], answers=True)
            for row in read(folder / "train-pairs.jsonl")
            if row["label"] == "conflict" and row["question"] in rows
        ]

    def _question(self, row: dict[str, Any]) -> Question:
        question, asked = Question(row["query"]), vocabulary(row["query"])
        near = [row["near"]] if row["near"] else []
        for rank, chunk in enumerate(dict.fromkeys([*row["answer_in"], *near, *row["retrieved"][:6]])):
            side = question.in_answering_chunks if chunk in row["answer_in"] else question.elsewhere
            for text, _ in self.cut[chunk]:
                # A guess, until the model has read it.
                guess = 4 * len(asked & vocabulary(text)) / (len(asked) + 1) - 0.3 * rank - 1.5
                side.append(Candidate(chunk, text, guess))
        return question

    def survey(self, model: Encoder, *, others: bool) -> None:
        """Has the model find each answer within its chunk, and the wrong passages that tempt it most."""
        for question in self.questions:
            del question.in_answering_chunks[6:]
            unread = question.in_answering_chunks if len(question.in_answering_chunks) > 1 else []
            question.elsewhere.sort(key=lambda candidate: -candidate.logit)
            most = 2 if question.in_answering_chunks else 4
            for candidate in unread + (question.elsewhere[:most] if others else []):
                example = Example(question.text, self.titles[candidate.chunk], candidate.text, answers=False)
                candidate.logit = float(model.run_framed(*example.encode(model.tokenizer))[0])

    def examples(self, random: Random) -> Iterator[Example]:
        for question in self.questions:
            if question.in_answering_chunks:
                best = _sample(question.in_answering_chunks, random, sharpness=3)
                yield self._example(question, best, random, answers=True)
            wrong = self._surely_wrong(question)
            count = random.random() < 0.7 if question.in_answering_chunks else random.choice([1, 2])
            for _ in range(min(count, len(wrong))):
                tempting = _sample(wrong, random, sharpness=0.4)
                yield self._example(question, tempting, random, answers=False)
        yield from random.sample(self.restated, len(self.restated) // 3)

    def _surely_wrong(self, question: Question) -> list[Candidate]:
        """The labels often miss a second chunk that answers too, above all on the same page."""
        pages = {self.titles[each.chunk] for each in question.in_answering_chunks}
        if not pages:
            return question.elsewhere
        return [
            each
            for each in question.elsewhere
            if each.logit < (0 if self.titles[each.chunk] in pages else 1.5)
        ]

    def _example(self, question: Question, found: Candidate, random: Random, *, answers: bool) -> Example:
        text = self.widened[found.text] if random.random() < 0.2 else found.text
        title, asked = self.titles[found.chunk], question.text
        # A story that suits the passage must not stand in for a question that it answers.
        if self.stories[title] and ". " not in asked and random.random() < 0.12:
            asked = f"{random.choice(self.stories[title])} {asked}"
        return Example(asked, title if random.random() < 0.75 else "", text, answers)


def _written_rows(chunks: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Our own questions about the chunks, in the form of the data folder's."""
    words = {chunk["id"]: vocabulary(chunk["text"]) for chunk in chunks}
    holding = Counter(word for each in words.values() for word in each)
    sources = {chunk["id"]: chunk["source"] for chunk in chunks}
    for chunk, fact in written.about_chunks():
        handbook = chunk.partition("-")[0]
        elsewhere = [each for each in words if each.startswith(handbook) and sources[each] != sources[chunk]]
        for query in fact.answered:
            asked = vocabulary(query)
            alike = sorted(elsewhere, key=lambda each: -sum(holding[w] ** -0.5 for w in asked & words[each]))
            yield {"query": query, "answer_in": [chunk], "near": None, "retrieved": alike[:2]}
        for query in fact.unanswered:
            yield {"query": query, "answer_in": [], "near": chunk, "retrieved": []}


def _sample(candidates: list[Candidate], random: Random, sharpness: float) -> Candidate:
    return random.choices(candidates, [math.exp(sharpness * each.logit) for each in candidates])[0]
