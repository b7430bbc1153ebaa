"""Short invented rules, asked about what they say, about another side of it, or about another subject."""

from random import Random

import yaml

from lab.reader.collection import TEXT
from lab.reader.example import Example

_FAMILIES = yaml.safe_load((TEXT / "rules.yaml").read_bytes())
_ROLES = ("your manager", "People Ops", "the finance team", "the office manager", "the service desk")


def example(random: Random) -> Example:
    subjects = [(family, names) for family in _FAMILIES for names in family["subjects"]]
    family, subject = random.choices(subjects, [len(names) ** 1.7 for _, names in subjects])[0]
    other_subject = random.choice([names for names in family["subjects"] if names is not subject])
    (sentences, questions), (_, other_questions) = random.sample(family["rules"], 2)
    case = random.choices(["answered", "subject", "rule"], [5, 2.5, 2.5])[0]
    asked = random.choice(other_subject if case == "subject" else subject)
    question = random.choice(other_questions if case == "rule" else questions).format(asked)
    fillers = {"#": str(random.randint(2, 60)), "@": random.choice(_ROLES)}
    text = random.choice(sentences).format(random.choice(subject)).translate(str.maketrans(fillers))
    return Example(question, "", (text,), case == "answered", (text,))
