"""Everything that the model is taught, in one shuffled list."""

from pathlib import Path
from random import Random

from boundary_core.graders.runtime import Embedder, fetch
from boundary_core.graders.scope import EMBEDDER
from lab.reader import collection, comparisons, drawing, facts, rewording, rules, summaries, tables
from lab.reader.collection import Collection, Question
from lab.reader.example import Comparison, Example


def draw(data: Path, random: Random, share: float) -> list[Example | Comparison]:
    """The data folder's questions and the facts in full, and about this share of the rest."""
    staff = [*collection.invented_handbooks()]
    others = [each for name, each in collection.real(data).items() if name not in collection.HELD_OUT]
    others += collection.invented_pages()
    # Staff handbooks are what most indexes hold, so they count double.
    asked = [pair for pair in _with_wrong_passages(staff) if random.random() < 2 * share]
    asked += [pair for pair in _with_wrong_passages(others) if pair[0].id or random.random() < share]

    def times(count: int) -> int:
        return round(min(1, 2 * share) * count)

    examples = [*drawing.examples(asked, random)]
    answered = [example for example in examples if example.answers]
    plain = [example for example in answered if len(example.question) < 70 and len(example.lines) < 4]
    examples += [rewording.of_an_edition(example, random) for example in random.sample(plain, times(800))]
    examples += [rewording.in_a_faq(example, plain, random) for example in random.sample(plain, times(1000))]
    swapped = [*filter(None, (rewording.about_another(example, random) for example in answered))]
    examples += random.sample(swapped, min(len(swapped), times(400)))
    examples += [tables.example(random) for _ in range(times(1000))]
    examples += [rules.example(random) for _ in range(times(1200))]
    summarised = [*summaries.examples([chunk for each in staff + others for chunk in each.chunks], random)]
    examples += random.sample(summarised, times(len(summarised)))

    drawn = [
        *(rewording.as_loaded(example, random) for example in examples),
        *facts.draw(random),
        *comparisons.written(random, share),
        *comparisons.of_handbooks(data, {pair[0].id: pair for pair in asked if pair[0].id}, random),
    ]
    drawn = [each._replace(question=rewording.as_typed(each.question, random)) for each in drawn]
    random.shuffle(drawn)
    return drawn


def _with_wrong_passages(sets: list[Collection]) -> list[tuple[Question, drawing.Tempting]]:
    fetch(EMBEDDER)
    embedder = Embedder(EMBEDDER)
    return [
        pair for each in sets for pair in zip(each.questions, drawing.retrieve(each, embedder), strict=True)
    ]
