"""Train a detector of any kind, pick its threshold, and save it whole or not at all."""

import shutil
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from shijin.data.fingerprints import text_digests
from shijin.data.linking import all_fingerprints
from shijin.detectors import saved
from shijin.detectors.saved import Card, Taught
from shijin.errors import InputError
from shijin.files import as_path, locked, write_failure
from shijin.harden.card import MODEL_CARD, write_model_card
from shijin.harden.choose import Chosen, choose, weights_of
from shijin.harden.lesson import Lesson
from shijin.harden.threshold import check_rate_can_be_met, pick_threshold
from shijin.options import TrainOptions
from shijin.records import BASELINE, fingerprint
from shijin.text.forms import parse_forms
from shijin.version import __version__

UNFINISHED = ".training"
# Each has `fit(lesson, model, checkpoints, options)`, which fills the folder `model` and gives its settings.
_TRAINERS = {"fast": "fast", "encoder": "encoder", "llm": "causal"}
_ONLY_FOR = {
    "teacher": ("fast",),
    "lora": ("llm",),
    **dict.fromkeys(("base", "epochs", "batch_size", "learning_rate"), ("encoder", "llm")),
}
_SETTINGS = ("balance", "size", "false_alarm_rate", "random_seed", *_ONLY_FOR)


def forms_of(options: TrainOptions) -> tuple[list[str], list[str]]:
    """Those to train on, and those held out. A chain is left out if any step of it is."""
    named = [name for name in options.get("forms", ["zh"]) if name.strip().lower() != "none"]
    held_out = parse_forms(options.get("hold_out", []))[1:]
    forms = [form for form in parse_forms(named)[1:] if not {form, *form.split("+")} & set(held_out)]
    return forms, held_out


def checked_kind(options: TrainOptions) -> saved.Kind:
    kind = options.get("kind", "fast")
    if wrong := next(
        (name for name, kinds in _ONLY_FOR.items() if name in options and kind not in kinds), None
    ):
        raise InputError(f"--{wrong.replace('_', '-')} is for --kind {' or '.join(_ONLY_FOR[wrong])}.")
    return kind


def _lesson(frame: pl.DataFrame, forms: Sequence[str], options: TrainOptions) -> Lesson:
    return Lesson(
        frame["text"].to_list(),
        frame["toxic"].to_numpy(),
        weights_of(frame, options.get("balance", "classes")),
        frame["source"].rank("dense").to_numpy().astype(np.int64) - 1,
        forms,
        options.get("random_seed", 0),
    )


def _taught(frame: pl.DataFrame) -> list[Taught]:
    counts = frame.group_by("source", maintain_order=True).agg(
        pl.col("toxic").sum(), safe=(~pl.col("toxic")).sum()
    )
    return [Taught(*row) for row in counts.rows()]


def _recipe(chosen: Chosen, described: Sequence[object]) -> str:
    """The same for two commands if they would train the same detector."""
    parts = [
        [text_digests(frame["text"]).to_list(), frame["toxic"].to_list(), frame["source"].to_list()]
        for frame in (chosen.training, chosen.validation)
    ]
    return fingerprint([parts, described, __version__])[:16]


def _already_trained(folder: Path, recipe: str, options: TrainOptions) -> Card | None:
    if options.get("overwrite"):
        return None
    if saved.is_saved_detector(folder):
        card = saved.read_card(folder)
        if card.settings.get("recipe") == recipe:
            saved.verify(folder, card)
            return card
        raise InputError(f"{folder} already holds another detector. Use another --out, or add --overwrite.")
    is_ours = (folder / UNFINISHED).is_dir()
    if not is_ours and (taken := [name for name in (saved.MODEL, MODEL_CARD) if (folder / name).exists()]):
        raise InputError(f"{folder} already has a {taken[0]}. Use another --out, or add --overwrite.")
    return None


def replace_detector(folder: Path, draft: Path | None) -> None:
    """The user's own files stay. The card goes first and comes last, as it marks a whole detector."""
    files = (saved.FINGERPRINTS, MODEL_CARD, saved.CARD)
    for name in reversed(files):
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder / saved.MODEL, ignore_errors=True)
    if draft:
        folder.mkdir(exist_ok=True)
        for name in (saved.MODEL, *files):
            (draft / name).replace(folder / name)


def train_detector(
    paths: Sequence[Path], folder: Path, options: TrainOptions, source: str | None = None
) -> Card:
    """With `source`, only its texts are used."""
    kind = checked_kind(options)
    forms, held_out = forms_of(options)
    chosen = choose(paths, held_out, options, source)
    check_rate_can_be_met(
        chosen.validation.filter(toxic=False)["fingerprint"].n_unique(), options.get("false_alarm_rate")
    )
    settings: dict[str, Any] = {name: value for name, value in options.items() if name in _SETTINGS}
    # What a teacher or a base has seen reaches the new detector too.
    seen = [all_fingerprints(frame).to_numpy() for frame in (chosen.training, chosen.validation)]
    lesson, known_forms, ancestors = _lesson(chosen.training, forms, options), set(forms), []
    for role in ("teacher", "base"):
        path = as_path(settings.get(role, ""))
        if role in settings and (role == "teacher" or saved.is_saved_detector(path)):
            ancestor = saved.read_card(path)
            seen.append(saved.read_fingerprints(path, ancestor))
            known_forms |= set(ancestor.forms)
            ancestors.append(ancestor.files)
            if role == "teacher":
                lesson = lesson._replace(teacher=saved.load_scorer(path, ancestor, options))
            else:
                saved.verify(path, ancestor)
                options = options | {"base": str(path / saved.MODEL)}
        if role in settings and path.is_dir():
            settings[role] = path.resolve().name  # A card is handed on, and a path may name its owner.
    known_forms |= set(chosen.training["form"].unique()) - {BASELINE}
    recipe = _recipe(chosen, [kind, forms, settings, ancestors])

    trainer = import_module(f"{__package__}.{_TRAINERS[kind]}")
    with locked(folder):
        if card := _already_trained(folder, recipe, options):
            return card
        draft = folder / UNFINISHED / recipe
        try:
            shutil.rmtree(draft / saved.MODEL, ignore_errors=True)
            (draft / saved.MODEL).mkdir(parents=True)
            settings |= trainer.fit(lesson, draft / saved.MODEL, draft / "checkpoints", options)
            # The threshold is picked with the very files and arithmetic that will be used.
            scorer = saved.load_model(draft, kind, options)
            threshold, rule, figures = pick_threshold(
                scorer, _lesson(chosen.validation, forms, options), chosen.validation, options
            )
            card = Card(
                saved.FORMAT,
                kind,
                threshold,
                rule,
                sorted(known_forms),
                [form for form in held_out if form not in known_forms],
                _taught(chosen.training),
                settings | {"recipe": recipe},
                figures,
                __version__,
            )
            card = saved.seal(draft, card, np.concatenate(seen))
            write_model_card(draft, folder.resolve().name, card, chosen.files)
            replace_detector(folder, draft)
            shutil.rmtree(folder / UNFINISHED)
        except OSError as error:
            raise write_failure(folder, error) from None
    return card
