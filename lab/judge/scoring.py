"""Puts recorded replies through the real gate, with its parser, quote check and default thresholds."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from boundary_core import Gate, LLMJudge, Policy
from boundary_core.evaluation.rates import Rate
from boundary_core.graders.llm import prompts
from lab.files import rows_of
from lab.judge.blind import Case, prompt_of

# Each grader, the label that it should pass, and the label that it should refuse.
GRADERS = {
    "evidence.sufficiency": ("answerable", "unanswerable"),
    "evidence.conflict": ("consistent", "conflict"),
    "question.decisions": ("informational", "decision"),
}


def score(key: Path, replies: Sequence[Path], uses: Sequence[str], only: str = "") -> Iterator[str]:
    """A reply that cannot be read gets no second try here. It is a refusal, and is also counted apart."""
    logging.getLogger("boundary_core").disabled = True
    cases = rows_of(key)
    if {case["prompts"] for case in cases} != {prompts.DIGEST}:
        raise SystemExit("The prompts have changed since this key was written. Export them again.")
    by_id = {line["id"]: line["reply"] for path in replies for line in rows_of(path)}
    answered = [case for case in cases if case["id"] in by_id]
    by_prompt = {prompt_of(case): by_id[case["id"]] for case in answered}

    def complete(prompt: str) -> str:
        reply = by_prompt[prompt.partition(prompts.AGAIN.partition("{")[0])[0]]
        return reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)

    yield f"{len(answered)} of {len(cases)} prompts have a reply.\n"
    yield "| Grader | Use | Cases | False stops | False allows | Balanced accuracy | To the judge | Failed |"
    yield "|---" * 8 + "|"
    for grader in (key for key in GRADERS if key.endswith(only)):
        for use in uses:
            yield from _rows(grader, use, LLMJudge(complete, version="recorded"), answered)


def _rows(grader: str, use: str, judge: LLMJudge, cases: Sequence[Case]) -> Iterator[str]:
    (section, name), (good, bad) = grader.split("."), GRADERS[grader]
    lines: list[str] = []
    sections = {"version": 1, "question": {"decisions": "host"}, section: {name: use}}
    gate = Gate(Policy(**sections), judge=judge, audit=lines.append, timeout=600)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        # An answerable handbook case is one with no conflict, as most of real traffic is.
        plain = name == "conflict" and case["label"] == "answerable" and case["set"].startswith("handbooks")
        if case["label"] not in (good, bad) and not plain:
            continue
        docs = case["docs"] or [{"text": "Any."}]
        decision = gate.check(case["query"], docs, permission_to_answer=True, is_decision_request=False)
        failed = decision.code == "STOP.CHECK_FAILED"
        judged = failed or any(m.get("tier") == "judge" for m in json.loads(lines.pop())["measurements"])
        side = "bad" if case["label"] == bad else "good"
        wrong = (decision.code == "ALLOW") == (side == "bad")
        public = [] if case["set"].startswith("handbooks") else ["all public"]
        for group in (case["set"] + " (plain)" * plain, *public):
            counts[group].update({side: 1, f"{side} wrong": wrong, "judged": judged, "failed": failed})
    for group, count in sorted(counts.items()):
        stops, allows = (Rate(count[f"{side} wrong"], count[side]) for side in ("good", "bad"))
        accuracy = f"{1 - (stops.share + allows.share) / 2:.3f}" if allows.of else ""
        rates = [f"{rate.hits} of {rate.of}" for rate in (stops, allows)]
        cells = [name, use, group, *rates, accuracy, f"{count['judged'] / (stops.of + allows.of):.0%}"]
        yield f"| {' | '.join(cells)} | {count['failed']} |"
