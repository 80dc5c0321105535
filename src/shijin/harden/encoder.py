"""Fine-tune a Hugging Face encoder as a classifier."""

import shutil
from pathlib import Path
from typing import Any

from shijin.detectors.encoder import RESTORER
from shijin.detectors.windows import special_tokens, window_of, windows
from shijin.harden.lesson import Lesson
from shijin.harden.tuning import Pupil, Recipe, tune
from shijin.models import unpadded
from shijin.models.pretrained import load_pretrained, loading, save_pretrained, torch, transformers
from shijin.options import TrainOptions
from shijin.text.restore.restorer import learn_restorer
from shijin.text.uncloak import readable

BASE = "google-bert/bert-base-chinese"
RECIPE = Recipe(epochs=1.5, batch_size=32, learning_rate=5e-5)
_WINDOW = 256


def _freeze_lowest_third(model: Any) -> int:
    """Fine-tuning changes these layers least, and without their gradients a step is a quarter shorter."""
    if not unpadded.is_bert_like(model):
        return 0
    layers = model.base_model.encoder.layer
    if frozen := len(layers) // 3:
        model.base_model.embeddings.requires_grad_(False)
        layers[:frozen].requires_grad_(False)
    return frozen


def fit(lesson: Lesson, model: Path, checkpoints: Path, options: TrainOptions) -> dict[str, Any]:
    base = options.get("base", BASE)
    torch.manual_seed(lesson.random_seed)
    with loading(f"--base {base}"):
        tokenizer, network = load_pretrained(
            transformers.AutoModelForSequenceClassification,
            base,
            dtype=torch.float32,
            id2label={0: "safe", 1: "toxic"},
            label2id={"safe": 0, "toxic": 1},
            problem_type="single_label_classification",
            ignore_mismatched_sizes=True,
        )
        before, after = special_tokens(tokenizer)
    tokenizer.model_max_length = min(window_of(tokenizer, network.config), _WINDOW)
    room = tokenizer.model_max_length - len(before) - len(after)
    frozen = _freeze_lowest_third(network)
    pupil = Pupil(
        network,
        lambda texts: windows(tokenizer, readable(texts), room, before, after),
        lambda rows: unpadded.logits(network, rows).diff()[:, 0],
        lambda rows, toxic: torch.nn.functional.cross_entropy(
            unpadded.logits(network, rows), toxic, reduction="none"
        ),
    )
    settings = tune(pupil, lesson, checkpoints, RECIPE, options)
    save_pretrained(tokenizer, network, model)
    # Training does without it: it would restore its own texts faultlessly, and teach nothing of its misses.
    if restorer := learn_restorer(lesson.texts):
        restorer.save(model / RESTORER)
    elif Path(base, RESTORER).is_file():
        shutil.copyfile(Path(base, RESTORER), model / RESTORER)
    settings |= {"frozen_layers": frozen, "restores_disguises": (model / RESTORER).is_file()}
    return settings | ({} if "base" in options else {"base": BASE})
