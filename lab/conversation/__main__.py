"""Refits the model of small talk and restyling, then measures it on messages that it was not fitted to."""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path
from time import process_time

from boundary_core.graders.conversation.intent import WEIGHTS, Intent, intent_of
from lab.conversation.fitting import fit
from lab.conversation.templates import lines_of
from lab.files import rows_of

# The intents of CLINC150 that are not questions. Its crowd workers wrote them.
CLINC = {"greeting": "greeting", "thank_you": "thanks", "goodbye": "goodbye", "repeat": "restyle"}
CLINC_EITHER_WAY = ("yes", "no", "change_language")  # "ok", "no thanks", "switch to German"


def report(title, cases, verbose):
    print(f"\n{title}")
    outcomes = defaultdict(Counter)
    for wanted, message in cases:
        outcomes[wanted][got := intent_of(message).value] += 1
        if verbose and got != wanted:
            print(f"    {wanted} read as {got}: {message}")
    for wanted, got in outcomes.items():
        right = got.pop(wanted, 0)
        print(f"  {wanted}: {right} of {right + got.total()}; the rest {dict(got)}")


def measure(folder, verbose):
    rows = [row for path in sorted(folder.rglob("*.jsonl")) for row in rows_of(path) if "query" in row]
    labelled = {row["query"]: row.get("meta", {}).get("intent") for row in rows}
    questions = [text for text, intent in labelled.items() if intent not in (*CLINC, *CLINC_EITHER_WAY)]
    for name in ("development", "held_out"):
        report(f"Model-written: {name}", (line.split(" ", 1) for line in lines_of(name)), verbose)
    report("CLINC150", ((CLINC[i], text) for text, i in labelled.items() if i in CLINC), verbose)
    report("Every question in the data", ((Intent.QUESTION.value, text) for text in questions), verbose)
    started = process_time()
    for question in questions * 10:
        intent_of(question)
    print(f"\n{(process_time() - started) / len(questions) * 1e5:.1f} µs of processor time a question")
    print(f"{WEIGHTS.stat().st_size / 1000:.0f} KB of weights")


def main():
    parser = argparse.ArgumentParser(prog="python -m lab.conversation", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the labelled data, with handbooks/ in it")
    parser.add_argument("--measure-only", action="store_true", help="measure what is shipped")
    parser.add_argument("--verbose", action="store_true", help="list each message that is misread")
    arguments = parser.parse_args()
    try:
        if not arguments.measure_only:
            text = json.dumps(fit(arguments.folder), ensure_ascii=False, separators=(",", ":"))
            WEIGHTS.write_text(text.replace("],", "],\n") + "\n", encoding="utf-8", newline="\n")
        measure(arguments.folder, arguments.verbose)
    except OSError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
