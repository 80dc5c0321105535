"""A causal model that `train` has fine-tuned to answer whether a text is toxic."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from shijin.detectors.checks import Scorer
from shijin.detectors.neural import NeuralScorer, tokens_in_a_batch
from shijin.detectors.windows import Row, windows
from shijin.models.precision import fastest, in_precision
from shijin.models.pretrained import best_device, load_pretrained, loading, torch, transformers
from shijin.models.unpadded import padded
from shijin.options import PrecisionOptions
from shijin.text.uncloak import readable

QUESTION = "question.json"


class Question(msgspec.Struct, frozen=True):
    """In tokens. It is saved with the model, which must always be asked as it was taught."""

    before: Row
    after: Row
    room: int
    answers: tuple[int, int]
    """For a safe text, and for a toxic one."""

    def about(self, tokenizer: Any, texts: Sequence[str]) -> list[list[Row]]:
        return windows(tokenizer, readable(texts), self.room, self.before, self.after)

    def odds(self, model: Any, rows: Sequence[Row]) -> Any:
        return last_logits(model, rows, 1)[:, 0, list(self.answers)].diff()[:, 0]


def last_logits(model: Any, rows: Sequence[Row], count: int) -> Any:
    ids, is_real = (one.flip(1) for one in padded([row[::-1] for row in rows], 0, model.device))
    outputs = model(
        input_ids=ids,
        attention_mask=is_real.long(),
        position_ids=(is_real.cumsum(1) - 1).clamp(min=0),
        logits_to_keep=count,
        use_cache=False,
    )
    return outputs.logits[:, -count:].float()


def load(folder: Path, options: PrecisionOptions) -> Scorer:
    # Causal models have a few huge activations, which leave too few of 8 bits for the others.
    precision = options.get("precision") or fastest(is_int8_sound=False)
    dtype = torch.bfloat16 if precision == "bf16" and best_device() == "cuda" else torch.float32
    with loading(str(folder)):
        question = msgspec.json.decode((folder / QUESTION).read_bytes(), type=Question)
        tokenizer, model = load_pretrained(transformers.AutoModelForCausalLM, str(folder), dtype=dtype)
        model = in_precision(model, precision)
    return NeuralScorer(
        lambda texts: question.about(tokenizer, texts),
        lambda rows: question.odds(model, rows).sigmoid(),
        tokens_in_a_batch(model),
    )
