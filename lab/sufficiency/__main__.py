"""Sets the cut of `sufficiency: model` on the held-out handbooks, then measures on other cases."""

import argparse
from pathlib import Path

from lab.sufficiency.calibration import calibrate
from lab.sufficiency.figures import report


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lab.sufficiency", description=__doc__)
    parser.add_argument("data", type=Path, help="holds the labelled data that the model card lists")
    parser.add_argument("--measure-only", action="store_true", help="measure what is shipped")
    parser.add_argument("--scores", type=Path, help="writes the held-out scores, for `lab.judge band`")
    given = parser.parse_args()
    if not given.measure_only:
        calibrate(given.data, given.scores)
    report(given.data)


if __name__ == "__main__":
    main()
