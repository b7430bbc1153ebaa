"""Turns the model's logit into a score whose cut is 0.5, on the handbooks that were held out of training."""

import json
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from boundary_core.graders.reader.passages import passages_of
from boundary_core.graders.sufficiency.model import CALIBRATION_FILE, ModelSufficiency, story_in
from lab.sufficiency.cases import held_out
from lab.sufficiency.figures import summarise

# The aims are to refuse at most this share of answerable questions, and to miss at most this of the others.
_REFUSED, _MISSED = 0.10, 0.12


def calibrate(data: Path, scores_file: Path | None) -> None:
    """The cut is where the two rates are equally far from their aims."""
    grader, cases = ModelSufficiency(), [*held_out(data)]
    logits = np.array([min(grader.logits(case.query, passages_of(case.evidence))) for case in cases])
    answerable = np.array([case.answerable for case in cases])
    stories = np.array([story_in(case.query) for case in cases])
    fitted = LogisticRegression(C=100, class_weight="balanced").fit(np.c_[logits, stories], answerable)
    slope, story = fitted.coef_[0] / [1, fitted.coef_[0, 0]]
    logits += story * stories
    yes, no = logits[answerable], logits[~answerable]
    cut = min(logits, key=lambda cut: max((yes < cut).mean() / _REFUSED, (no >= cut).mean() / _MISSED))
    found = {"slope": round(slope, 3), "cut": round(cut, 3), "story": round(story, 3)}
    CALIBRATION_FILE.write_text(json.dumps(found) + "\n", newline="\n")

    scored = [*zip(cases, expit(slope * (logits - cut)).tolist(), strict=True)]
    print(f"Area under the curve on the held-out handbooks: {roc_auc_score(answerable, logits):.3f}")
    summarise("model, held-out handbooks (the cut was set on them)", scored, by_kind=True)
    if scores_file:
        rows = (
            {"label": "answerable" if case.answerable else "not", "score": score} for case, score in scored
        )
        scores_file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
