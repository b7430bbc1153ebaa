"""Retrains the model behind `sufficiency: model` and `conflict: model`: `python -m lab.reader DATA`."""

import argparse
from pathlib import Path
from random import Random

import torch
from tokenizers import Tokenizer

from boundary_core.graders.reader.reader import TRAINED
from boundary_core.graders.runtime.spec import TOKENIZER_FILE
from lab.reader.base import shrunk, towards_base
from lab.reader.curriculum import draw
from lab.reader.example import Example
from lab.reader.export import export
from lab.reader.training import train

# For each pass: the share of our own text that it draws, its highest learning rate, and how far the
# weights are then moved back to the published ones.
_PASSES = ((0.4, 7e-5, 0.0), (0.4, 6e-5, 0.2), (0.25, 4e-5, 0.1))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lab.reader", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds handbooks/")
    parser.add_argument("--to", type=Path, default=TRAINED, help="left out, the package's model is replaced")
    parser.add_argument("--checkpoint", type=Path, default="reader.pt", help="keeps the weights in 32 bits")
    parser.add_argument("--resume", action="store_true", help="make only the last pass, from the checkpoint")
    parser.add_argument("--lessons", type=int, help="learn only so many in each pass, as a trial")
    given = parser.parse_args()

    if given.resume:
        tokenizer, weights = Tokenizer.from_file(str(given.to / TOKENIZER_FILE)), torch.load(given.checkpoint)
    for number, (share, rate, back) in [*enumerate(_PASSES)][-1 if given.resume else 0 :]:
        drawn = draw(given.data, Random(number), share)
        if not number:
            texts = {line for each in drawn if isinstance(each, Example) for line in each.lines}
            tokenizer, weights = shrunk(texts)
        lessons = [each.lesson(tokenizer) for each in drawn[: given.lessons]]
        print(f"{len(lessons)} lessons of {sum(len(each.given.ids) for each in lessons)} tokens", flush=True)
        weights = towards_base(train(tokenizer, weights, lessons, rate, given.checkpoint), back)
        export(tokenizer, weights, given.to)


if __name__ == "__main__":
    main()
