"""The fine-tuning loop of encoders and causal models, with checkpoints."""

import math
import sys
import time
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from shijin.detectors.windows import Row
from shijin.errors import InputError
from shijin.harden.checkpoints import restore_checkpoint, save_checkpoint
from shijin.harden.lesson import Lesson
from shijin.harden.schedule import schedule, steps_in
from shijin.models.pretrained import best_device, has_bf16, torch
from shijin.options import TrainOptions

CHECKPOINT = "checkpoint.safetensors"
SECONDS_BETWEEN_CHECKPOINTS = 300
_SECONDS_BETWEEN_REPORTS = 30
_WARM_UP = 0.06
_WEIGHT_DECAY = 0.01


class Recipe(NamedTuple):
    epochs: float
    batch_size: int
    learning_rate: float


class Pupil(NamedTuple):
    model: Any
    windows: Callable[[Sequence[str]], list[list[Row]]]
    odds: Callable[[Sequence[Row]], Any]
    """The log-odds that each row is toxic."""
    losses: Callable[[Sequence[Row], Any], Any]
    """Each row's loss, given a tensor that is 1 for a toxic row."""


def _worst(pupil: Pupil, rows: list[Row]) -> Row:
    """A text's score is its worst window's, so that is the window to learn from."""
    if len(rows) == 1:
        return rows[0]
    with torch.no_grad():
        return rows[int(torch.cat([pupil.odds(rows[at : at + 8]) for at in range(0, len(rows), 8)]).argmax())]


def tune(
    pupil: Pupil, lesson: Lesson, checkpoints: Path, usual: Recipe, options: TrainOptions
) -> dict[str, Any]:
    """Train the weights that want a gradient, from the last checkpoint on. Gives the settings used."""
    recipe = Recipe._make(options.get(name, value) for name, value in usual._asdict().items())
    device, path = best_device(), checkpoints / CHECKPOINT
    weights = {name: one for name, one in pupil.model.to(device).named_parameters() if one.requires_grad}
    groups = [
        {"params": [one for one in weights.values() if one.ndim > 1], "weight_decay": _WEIGHT_DECAY},
        {"params": [one for one in weights.values() if one.ndim <= 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, recipe.learning_rate, fused=True)
    total, first = (
        steps_in(lesson, recipe.epochs, recipe.batch_size),
        restore_checkpoint(path, weights, optimizer),
    )
    steps = schedule(lesson, recipe.batch_size, options.get("balance", "classes") == "classes")
    started = saved = reported = time.monotonic()
    recent = []
    pupil.model.eval()  # No dropout: it takes a tenth of a step on a CPU, and disguises are noise already.
    for done, step in enumerate(islice(steps, first, total), first + 1):
        for group in optimizer.param_groups:
            rising, falling = done / (_WARM_UP * total), (total + 1 - done) / ((1 - _WARM_UP) * total + 1)
            group["lr"] = recipe.learning_rate * min(rising, falling, 1)
        with torch.autocast(device, torch.bfloat16, has_bf16(device), cache_enabled=False):
            rows = [_worst(pupil, rows) for rows in pupil.windows(step.texts)]
            order = sorted(range(len(rows)), key=lambda place: len(rows[place]))
            toxic, shares = (torch.tensor(one, device=device)[order] for one in (step.toxic, step.weights))
            loss = (pupil.losses([rows[place] for place in order], toxic.long()) * shares).mean()
        recent.append(loss.item())
        if not math.isfinite(recent[-1]):
            raise InputError(f"Training has diverged at step {done}. Try a lower --learning-rate.")
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        now = time.monotonic()
        if now - saved >= SECONDS_BETWEEN_CHECKPOINTS or done == total:
            save_checkpoint(path, done, weights, optimizer)
            saved = time.monotonic()
        if now - reported >= _SECONDS_BETWEEN_REPORTS or done in (first + 1, total):
            left = (now - started) / (done - first) * (total - done) / 60
            print(
                f"step {done}/{total}, loss {fmean(recent):.3f}, about {left:.0f} min left", file=sys.stderr
            )
            reported, recent = now, []
    return recipe._asdict() | {"steps": total, "trained_in": "bf16" if has_bf16(device) else "fp32"}
