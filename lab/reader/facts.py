"""Invented subjects whose facts take any of several values, so that two passages can differ in just one."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from lab.reader.collection import TEXT, titled
from lab.reader.example import Comparison, Example

_COMPARISONS = 3  # for each fact


class Subject(NamedTuple):
    title: str
    # These two are by the fact's name.
    values: dict[str, list[str]]
    questions: dict[str, list[str]]
    passages: list[str]
    unanswered: list[str]

    def some_values(self, random: Random) -> dict[str, str]:
        return {name: random.choice(values) for name, values in self.values.items()}

    def changed(self, values: dict[str, str], names: list[str], random: Random) -> dict[str, str]:
        others = {name: [value for value in self.values[name] if value != values[name]] for name in names}
        return values | {name: random.choice(others[name]) for name in names}


def draw(random: Random) -> Iterator[Example | Comparison]:
    for subject in subjects():
        for name in subject.values:
            yield from _examples(subject, name, random)
            yield from (_comparison(subject, name, random) for _ in range(_COMPARISONS))
        values, question = subject.some_values(random), random.choice(subject.unanswered)
        yield _example(subject, question.format_map(values), _few(subject.passages, random), values, random)


def subjects() -> Iterator[Subject]:
    for title, written in (page for file in sorted(TEXT.glob("facts/*.txt")) for page in titled(file)):
        subject = Subject(title, {}, {}, [], [])
        for line in filter(None, written):
            if line.startswith("$ "):
                name, values, questions = line[2:].split(" >> ")
                subject.values[name], subject.questions[name] = values.split(" ;; "), questions.split(" ;; ")
            elif line.startswith("!! "):
                subject.unanswered.extend(line[3:].split(" ;; "))
            else:
                subject.passages.append(line)
        yield subject


def _examples(subject: Subject, name: str, random: Random) -> Iterator[Example]:
    values, asked = subject.some_values(random), random.choice(subject.questions[name])
    answer = random.choice([each for each in subject.passages if _holds(each, name)])
    silent = [each for each in subject.passages if not _holds(each, name)]
    page = [answer, *_few(silent, random)[1:]]
    random.shuffle(page)
    right = _example(subject, asked.format_map(values), page, values, random)
    yield right._replace(answers=True, answer=(answer.format_map(values),))
    details = [other for other in values if _holds(asked, other) and _holds(answer, other)]
    if details:  # The question gives a detail that the page denies.
        yield right._replace(question=asked.format_map(subject.changed(values, details, random)))
    elif silent and random.random() < 0.7:
        yield _example(subject, right.question, _few(silent, random), values, random)


def _example(
    subject: Subject, question: str, page: list[str], values: dict[str, str], random: Random
) -> Example:
    lead = f"{subject.title}:" if random.random() < 0.8 else ""
    return Example(question, lead, tuple(each.format_map(values) for each in page), answers=False)


def _comparison(subject: Subject, name: str, random: Random) -> Comparison:
    values, asked = subject.some_values(random), random.choice(subject.questions[name])
    first, second = random.sample([each for each in subject.passages if _holds(each, name)], 2)
    # Two versions of one sentence are the commonest conflict, but only if it is the answer that differs.
    second = random.choices([second, first, random.choice(subject.passages)], [6, 3, 1])[0]
    conflict = _holds(second, name) and random.random() < 0.5
    aside = [other for other in values if other != name and not _holds(asked, other)]
    differing = [other for other in aside if random.random() < (0.6 if first == second else 0.3)]
    theirs = subject.changed(values, differing + [name] * conflict, random)
    return Comparison(asked.format_map(values), first.format_map(values), second.format_map(theirs), conflict)


def _few(passages: list[str], random: Random) -> list[str]:
    return random.sample(passages, min(len(passages), random.randint(1, 3)))


def _holds(text: str, name: str) -> bool:
    return f"{{{name}}}" in text
