"""One pass over the lessons, by workers that share one set of weights and take no turns."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from boundary_core.graders.runtime.encoder import Encoder
from lab.reader import network
from lab.reader.example import Lesson
from lab.reader.export import export
from lab.reader.network import Weights

_WORKERS, _BATCH = 2, 16
_WARM_UP = 25
# The weights that the ranker did not have start from nothing, and have further to go.
_NEW, _NEW_RATE = ("types", "classifier", "marker"), 10
# Some labels are wrong, so the model is never asked to be certain.
_DOUBT = 0.02
_MARKS_SHARE = 0.3
_AVERAGED_STEPS = 200
_STEPS_BETWEEN_EXPORTS = 100
_ERROR_ALWAYS_KEPT, _LEAST_KEPT = 0.3, 0.25

Weighted = tuple[Lesson, float]


@dataclass
class _Shared:
    tokenizer: Tokenizer
    weights: Weights
    average: Weights
    lessons: list[Lesson]
    rate: float
    taken: Synchronized
    checkpoint: Path


def train(
    tokenizer: Tokenizer, weights: Weights, lessons: list[Lesson], rate: float, checkpoint: Path
) -> Weights:
    """Returns a running average of the weights, which is also saved now and then."""
    taken = torch.multiprocessing.get_context("spawn").Value("i", 0)
    average = {name: value.clone() for name, value in weights.items()}
    os.environ["BOUNDARY_GATE_THREADS"] = "1"
    shared = _Shared(tokenizer, weights, average, lessons, rate, taken, checkpoint)
    torch.multiprocessing.spawn(_work, (shared,), _WORKERS)
    torch.save(average, checkpoint)
    return average


def _work(worker: int, shared: _Shared) -> None:
    torch.set_num_threads(1)
    weights, random = shared.weights, Random(worker)
    trained = {name: value.requires_grad_() for name, value in weights.items() if network.is_trained(name)}
    groups = [
        [value for name, value in trained.items() if name.startswith(_NEW) is new] for new in (False, True)
    ]
    optimiser = torch.optim.AdamW([{"params": group} for group in groups], betas=(0.9, 0.99), fused=True)
    stream, losses = _worth_learning(shared, random), []
    for step in count(1):
        if not (batch := [*islice(stream, _BATCH)]):
            return
        done = min(1, shared.taken.value / len(shared.lessons))
        rate = shared.rate * min(step / _WARM_UP, 1, 1.25 * (1 - done) + 0.05)
        optimiser.param_groups[0]["lr"], optimiser.param_groups[1]["lr"] = rate, _NEW_RATE * rate
        loss = _loss(weights, batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained.values(), 1)
        optimiser.step()
        optimiser.zero_grad()
        for name, value in trained.items():
            shared.average[name].lerp_(value.detach(), 1 / min(_AVERAGED_STEPS, 1 + step / 3))
        losses.append(loss.item())
        if step % _STEPS_BETWEEN_EXPORTS == 0:
            recent = sum(losses[-_STEPS_BETWEEN_EXPORTS:]) / _STEPS_BETWEEN_EXPORTS
            print(f"worker {worker}, step {step}: {done:.0%} of the lessons, loss {recent:.3f}", flush=True)
            stream = _worth_learning(shared, random)
            if not worker:
                torch.save(shared.average, shared.checkpoint)


def _untaken(shared: _Shared) -> Iterator[Lesson]:
    while True:
        with shared.taken.get_lock():
            number = shared.taken.value
            shared.taken.value += 1
        if number >= len(shared.lessons):
            return
        yield shared.lessons[number]


def _worth_learning(shared: _Shared, random: Random) -> Iterator[Weighted]:
    """Reading costs a sixth of learning. So of what the model gets right already, a few stand for all."""
    with TemporaryDirectory() as scratch:
        model = Encoder(export(shared.tokenizer, shared.average, Path(scratch)), remedy="")
    for lesson in _untaken(shared):
        logit = model.run_framed(lesson.given.ids, lesson.given.types)[lesson.verdict]
        error = abs(lesson.holds - 1 / (1 + math.exp(-logit)))
        chance = min(1, max(_LEAST_KEPT, error / _ERROR_ALWAYS_KEPT))
        if random.random() < chance:
            yield lesson, 1 / chance


def _loss(weights: Weights, batch: list[Weighted]) -> Tensor:
    output = network.run(weights, [lesson.given for lesson, _ in batch])
    total = torch.zeros(())
    for (lesson, weight), verdicts, marks in zip(batch, *output, strict=True):
        target = torch.tensor(1 - _DOUBT if lesson.holds else _DOUBT)
        total = total + weight * cross_entropy(verdicts[lesson.verdict], target)
        # The answer's tokens count as much as all the others, however few they are.
        for side in set(lesson.marks.values()):
            found = marks[[token for token, is_answer in lesson.marks.items() if is_answer is side]]
            total = total + _MARKS_SHARE * cross_entropy(found, torch.full_like(found, side))
    return total / len(batch)
