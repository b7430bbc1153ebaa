"""The labelled questions, and the line between those that are fitted to and those that measure."""

import random
import re
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from lab.files import rows_of

TEXT = Path(__file__).parent / "text"
KINDS = ("approval", "choice", "judgment")
INFORMATIONAL = "informational"
PUBLIC = ("banking77", "nfcats", "privacyqa", "squad")
ASKED = ("hh-helpful", "kqa", "meqsum", "hwu64", "nlupp")
FORUMS = ("se-travel-titles-bysa", "se-travel-bodies-bysa", "se-mqr-bysa")
HELD_OUT_HANDBOOKS = ("osio", "logingov", "csc")

_FILLINGS = 10
# Read while the detectors were being designed, so they cannot measure them.
_SEEN = {"dev-003", "dev-063", "dev-121"}
# CLINC150 was not labelled for this task, and these intents do ask for a choice or an opinion.
_ADVICE = re.compile(
    "suggest|review|recommend|flip_coin|roll_dice|meaning_of_life|maybe|^yes|^no$|credit_limit_change"
)


class Case(NamedTuple):
    query: str
    kind: str
    source: str
    language: str = "en"
    topic: str = ""

    @property
    def is_request(self):
        return self.kind != INFORMATIONAL


def rows(folder, name):
    return rows_of(Path(folder, f"{name}.jsonl"))


def written(split):
    """A file is named for its language, and `[topic kind]` labels the lines below it."""
    cases = []
    for path in sorted((TEXT / split).glob("*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if heading := re.fullmatch(r"\[(\S+) (\w+)\]", line):
                topic, kind = heading.groups()
                if kind not in (*KINDS, INFORMATIONAL):
                    raise ValueError(f"{path}: unknown kind in {line}")
            elif line and not line.startswith("#"):
                language = topic if path.stem == "other" else path.stem.partition("-")[0]
                cases.append(Case(line, kind, "written", language, topic))
    return cases


def composed():
    """The wordings of `patterns.txt`, each filled in several ways."""
    sections = {}
    for line in (TEXT / "patterns.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            lines = sections[line[1:-1]] = []
        elif not line.startswith("#"):
            lines.append(line)
    sections["act"], sections["acting"] = zip(*(line.split("/") for line in sections["act"]), strict=True)
    choose = random.Random(0).choice
    return [
        Case(re.sub(r"{(\w+)}", lambda slot: choose(sections[slot[1]]), wording), kind, "composed")
        for kind in (*KINDS, INFORMATIONAL)
        for wording in sections[kind]
        for _ in range(_FILLINGS)
    ]


def _labelled(row, source):
    kind = row["meta"].get("kind") if row["label"] == "decision" else INFORMATIONAL
    # Outside work, "approval" labels a yes or no to the asker's own plan. That is advice, not a sign-off.
    if kind == "approval" and source != "workplace":
        kind = "choice"
    return Case(row["query"], kind if kind in (*KINDS, INFORMATIONAL) else "choice", source)


def _halves(folder, split):
    """Even ids are for fitting and odd ids are held out."""
    for source in ("workplace", *PUBLIC):
        for row in rows(folder, f"decisions-{source}"):
            fitted = int(row["id"].rpartition("-")[2]) % 2 == 0 or row["id"] in _SEEN
            if (fitted and source != "squad") == (split == "fit"):
                yield _labelled(row, source)


def _asked(folder):
    return [_labelled(row, source) for source in ASKED for row in rows(folder, f"asked/decisions-{source}")]


def _forums(folder):
    """Share-alike, so never fitted to. Half of the posts were read during development, and half were not."""
    for source in FORUMS:
        for row in rows(folder, f"asked/decisions-{source}"):
            unread = crc32((row["meta"].get("url") or row["id"]).encode()) % 2
            yield _labelled(row, "forums" if unread else "forums, development")


def _handbooks(folder, *, held_out):
    for row in rows(folder, "handbooks/train-questions"):
        handbook = row["id"].rpartition("-")[0]
        if (handbook in HELD_OUT_HANDBOOKS) == held_out:
            yield Case(row["query"], INFORMATIONAL, "handbooks", topic=handbook)


def for_fitting(folder):
    """Nothing here is share-alike."""
    everyday = [
        Case(row["query"], INFORMATIONAL, "clinc150")
        for row in rows(folder, "scope-clinc150-train")[::5]
        if not _ADVICE.search(row["meta"]["intent"])
    ]
    real = [*_halves(folder, "fit"), *_asked(folder), *everyday]
    cases = [*composed(), *written("fit"), *_handbooks(folder, held_out=False), *real]
    unseen = {case.query.casefold() for case in held_out(folder)}
    distinct = {case.query.casefold(): case for case in cases}
    return [case for query, case in distinct.items() if query not in unseen]


def held_out(folder):
    tests = dict.fromkeys(row["query"] for row in rows(folder, "handbooks/test-sufficiency"))
    return [
        *written("held_out"),
        *_halves(folder, "held_out"),
        *_forums(folder),
        *_handbooks(folder, held_out=True),
        *(Case(query, INFORMATIONAL, "test handbooks") for query in tests),
    ]
