"""Changes to an example whose effect on its label is known: how people type, and whose page it is."""

import re
from random import Random

import yaml

from lab.files import lines_of
from lab.reader.collection import TEXT
from lab.reader.example import Example

PHRASES: dict[str, list[str]] = yaml.safe_load((TEXT / "phrases.yaml").read_bytes())
_MESSAGES = lines_of(TEXT / "messages.txt")
_PERSONAL = re.compile(r"\b(i|my|we|our|me)\b", re.IGNORECASE)
_NAME_OR_NUMBER = re.compile(r"(?<=[a-z,] )([A-Z][a-z]{3,}|(?:19|20)\d\d)\b")


def as_typed(question: str, random: Random) -> str:
    """The same question, perhaps with a greeting, a story, thanks or a typing mistake."""
    if len(question) < 90 and random.random() < 0.07:
        question = random.choice(_MESSAGES).format(question)
    elif len(question) < 90 and random.random() < 0.06:
        parts = [
            (PHRASES["greetings"], 0.6),
            (PHRASES["stories"], 0.7),
            (PHRASES["stories"], 0.25),
            ([""], 1),
            (PHRASES["stories"], 0.15),
            (PHRASES["thanks"], 0.4),
        ]
        filled = [_fill(random.choice(forms), random) for forms, odds in parts if random.random() < odds]
        question = " ".join(part or question for part in filled)
    if random.random() < 0.08:
        question = _mistype(question, random)
    if random.random() < 0.2:
        question = question.rstrip("?.") if question.endswith(("?", ".")) else f"{question}?"
    return question


def as_loaded(example: Example, random: Random) -> Example:
    """The same passage, perhaps with the kind of metadata that loaders add."""
    if random.random() < 0.92:
        return example
    noise = [_fill(form, random) for form in random.sample(PHRASES["metadata"], random.randint(1, 4))]
    title, _, context = example.lead.partition(":")
    return example._replace(lead=f"{', '.join(filter(None, [title, *noise]))}:{context}")


def of_an_edition(example: Example, random: Random) -> Example:
    """An answered question that now names a year, edition or place, over a page of that one or of another."""
    kind = random.choices(["year", "version", "ordinal", "place"], [4, 2, 2, 2])[0]
    if kind == "ordinal":
        ours, other = random.sample(["first", "second", "third", "fourth", "fifth"], 2)
        ask = random.choice(["{q} in the {e} edition?", "{q} according to the {e} edition?"])
        name = random.choice(["{t}, {e} edition", "{t} ({e} edition)"])
    elif kind == "place":
        ours, other = random.sample(PHRASES["places"], 2)
        ask = random.choice(["{q} in {e}?", "{q} at the {e} office?", "{q} for {e} staff?"])
        name = random.choice(["{t}, {e}", "{e} office {t}", "{t} ({e} only)"])
    elif kind == "year":
        asked = random.randint(2012, 2031)
        ours, other = str(asked), str(asked + random.choice([-3, -2, -1, -1, 1, 2]))
        ask = random.choice(
            ["{q} in {e}?", "{q} for {e}?", "In {e}, {q}?", "{q} under the {e} rules?", "{e} {q}"]
        )
        name = random.choice(["{t} {e}", "{e} {t}", "{t}, {e} edition", "{t}, year {e}"])
    else:
        major, minor = random.randint(1, 12), random.randint(0, 8)
        ours, other = f"{major}.{minor}", random.choice([f"{major}.{minor + 1}", f"{major + 1}.{minor}"])
        ask = random.choice(["{q} in version {e}?", "{q} in release {e}?", "For version {e}, {q}?"])
        name = random.choice(["{t} {e}", "{t}, version {e}", "{t} {e} manual"])
    same = random.random() < 0.5
    question = ask.format(q=example.question.rstrip("?."), e=ours)
    title, _, context = example.lead.partition(":")
    lead = f"{name.format(t=title or 'Handbook', e=ours if same else other)}:{context}"
    if random.random() < 0.15:  # An edition is no obstacle to someone who names none.
        return example._replace(lead=lead)
    return example._replace(question=question, lead=lead, answers=same)


def about_another(example: Example, random: Random) -> Example | None:
    """An answered question whose passage now concerns another name or year than the one asked about."""
    text = " ".join((example.lead, *example.lines))
    named = [name for name in _NAME_OR_NUMBER.findall(example.question) if name in text]
    named = [name for name in named if name.isdigit() or name.lower() not in text]
    if not named or _PERSONAL.search(example.question):
        return None
    name = random.choice(named)
    other = random.choice(PHRASES["places"] + PHRASES["surnames"] + PHRASES["code_names"])
    if name.isdigit():
        other = str(int(name) + random.choice([-10, -2, -1, 1, 3]))
    return example._replace(question=example.question.replace(name, other), answers=False)


def in_a_faq(example: Example, others: list[Example], random: Random) -> Example:
    """An answered question that the page repeats, above its answer or only in a list of questions."""
    asked, lead = f"{example.question.rstrip('?.')}?", random.choice([example.lead, "FAQ:", ""])
    if random.random() < 0.35:
        return example._replace(
            lead=lead, lines=(random.choice(["# ", "Q: ", ""]) + asked, *example.answer[:2])
        )
    listed = [asked, *(each.question for each in random.sample(others, random.randint(0, 5)))]
    random.shuffle(listed)
    bullet = random.choice(["- ", "* ", "# ", ""])
    return Example(example.question, lead, tuple(bullet + each for each in listed), answers=False)


def _fill(form: str, random: Random) -> str:
    year, number = random.randint(2005, 2026), random.randint(4, 29)
    return form.format(
        year=year, number=number, place=random.choice(PHRASES["places"]), name=random.choice(PHRASES["names"])
    )


def _mistype(question: str, random: Random) -> str:
    words = question.split()
    for index in random.sample(range(len(words)), min(2, len(words))):
        word = words[index]
        if len(word) > 4 and word.isalpha():
            at = random.randint(1, len(word) - 2)
            middle = random.choice([word[at + 1], word[at + 1] + word[at], word[at] + word[at : at + 2]])
            words[index] = word[:at] + middle + word[at + 2 :]
    return " ".join(words).lower()
