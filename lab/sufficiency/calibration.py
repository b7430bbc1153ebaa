"""Turns the model's logit into a score whose cut is 0.5, on the handbooks that were held out of training."""

import json
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from boundary_core.graders.sufficiency.model import CALIBRATION_FILE, ModelSufficiency
from boundary_core.graders.sufficiency.passages import passages_of
from lab.sufficiency.cases import held_out

# The held-out sets are harder than most handbooks. A higher cut would refuse plain questions in the tests.
_SHARE_REFUSED = 0.115


def calibrate(trained: Path, data: Path, most: int | None = None) -> None:
    file = trained / CALIBRATION_FILE
    file.write_text(json.dumps({"slope": 1, "cut": 0}))
    grader, cases = ModelSufficiency(trained=trained), [*held_out(data)][:most]
    logits = np.array([min(grader.logits(case.query, passages_of(case.evidence))) for case in cases])
    answerable = np.array([case.answerable for case in cases])
    cut = float(np.quantile(logits[answerable], _SHARE_REFUSED))
    fitted = LogisticRegression(C=100, class_weight="balanced").fit(logits[:, None], answerable)
    file.write_text(json.dumps({"slope": round(fitted.coef_.item(), 3), "cut": round(cut, 3)}) + "\n")
    print(
        f"held out: area under the curve {roc_auc_score(answerable, logits):.3f}, "
        f"caught {(logits[~answerable] < cut).mean():.1%}"
    )
