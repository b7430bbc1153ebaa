"""Invented tables and records, asked about a row and column that they have or lack."""

from random import Random

import yaml

from boundary_core.graders.reader.passages import excerpt, lines
from lab.reader.collection import TEXT
from lab.reader.example import Example
from lab.reader.rewording import PHRASES

_TABLES = yaml.safe_load((TEXT / "tables.yaml").read_bytes())


def example(random: Random) -> Example:
    table = random.choice(_TABLES)
    *rows, missing_row = random.sample(table["rows"], random.randint(3, 6))
    *columns, missing_column = random.sample(table["columns"], random.randint(2, 4))
    case = random.choices(["answered", "row", "column"], [5, 3, 2])[0]
    form = random.choice(["table", "table", "table", "list", "record"])
    rows = rows[:1] if form == "record" else rows
    row = missing_row if case == "row" else random.choice(rows)
    column = missing_column if case == "column" else random.choice(columns)
    question = random.choice(column["questions"]).format(row)

    headers = [each["header"] for each in columns]
    cells = {name: [_value(each["value"], random) for each in columns] for name in rows}
    if form == "table":
        grid = [[table["row"], *headers], *([name, *values] for name, values in cells.items())]
        text = "\n".join(f"| {' | '.join(line)} |" for line in grid)
    else:
        described = {name: ". ".join(map(": ".join, zip(headers, cells[name], strict=True))) for name in rows}
        if form == "record":
            return Example(question, f"{rows[0]}:", (described[rows[0]],), case == "answered")
        text = "\n".join(f"- {name}: {description}" for name, description in described.items())
    passage = excerpt(random.choice([table["caption"], ""]), lines(text))
    answer = tuple(line for line in passage.lines if line.startswith((f"| {row} |", f"- {row}:")))
    return Example(question, *passage, case == "answered", answer)


def _value(form: str, random: Random) -> str:
    person = f"{random.choice(PHRASES['names'])} {random.choice(PHRASES['surnames'])}"
    fillers = {"#": str(random.randint(2, 95)), "@": person, "^": random.choice(PHRASES["places"])}
    return form.translate(str.maketrans(fillers | {"?": random.choice(["Yes", "No"])}))
