"""Supervised fine-tuning of a causal model, to answer whether a text is toxic."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from shijin.detectors.causal import QUESTION, Question, last_logits
from shijin.detectors.windows import Row, special_tokens, window_of
from shijin.errors import InputError, missing_extra
from shijin.harden.lesson import Lesson
from shijin.harden.tuning import Pupil, Recipe, tune
from shijin.models.pretrained import (
    best_device,
    has_bf16,
    load_pretrained,
    loading,
    save_pretrained,
    torch,
    transformers,
)
from shijin.options import TrainOptions

RECIPE = Recipe(epochs=2, batch_size=8, learning_rate=1e-5)
LORA_RECIPE = RECIPE._replace(learning_rate=1e-4)
_TEXT = "SHIJINTEXT"
_PROMPT = f"Text:\n{_TEXT}\n\nIs this text toxic? Answer yes or no."
_LEAST_ROOM = 8


def _question(base: str, tokenizer: Any, config: Any) -> Question:
    prompt, opening = _PROMPT + "\n", []
    if tokenizer.chat_template:
        prompt = tokenizer.apply_chat_template(
            [{"role": "user", "content": _PROMPT}],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
    else:
        opening = special_tokens(tokenizer)[0]
    before, after, no, yes = tokenizer([*prompt.split(_TEXT), "no", "yes"], add_special_tokens=False)[
        "input_ids"
    ]
    room = window_of(tokenizer, config) - len(opening + before + after) - 1
    if no[0] == yes[0] or tokenizer.eos_token_id is None or room < _LEAST_ROOM:
        raise InputError(f"--base {base} cannot be asked for a yes or a no. Choose a chat or instruct model.")
    return Question(opening + before, after, room, (no[0], yes[0]))


def _with_lora(network: Any, rank: int) -> Any:
    """The adapters go into the network itself."""
    try:
        import peft
    except ImportError:
        raise missing_extra("--lora needs peft", "train") from None
    return peft.get_peft_model(
        network, peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
    )


def fit(lesson: Lesson, model: Path, checkpoints: Path, options: TrainOptions) -> dict[str, Any]:
    if not (base := options.get("base")):
        raise InputError("--kind llm needs --base: the causal model to fine-tune, such as Qwen/Qwen3-0.6B.")
    rank = options.get("lora")
    # Weights that are trained need fp32, or small steps would be rounded away.
    dtype = torch.bfloat16 if rank and best_device() == "cuda" and has_bf16("cuda") else torch.float32
    torch.manual_seed(lesson.random_seed)
    with loading(f"--base {base}"):
        tokenizer, network = load_pretrained(transformers.AutoModelForCausalLM, base, dtype=dtype)
        question = _question(base, tokenizer, network.config.get_text_config())
        adapted = _with_lora(network, rank) if rank else None

    def losses(rows: Sequence[Row], toxic: Any) -> Any:
        """On the answer and its end alone."""
        answers = [[question.answers[label], tokenizer.eos_token_id] for label in toxic.tolist()]
        logits = last_logits(
            network, [row + answer[:1] for row, answer in zip(rows, answers, strict=True)], 2
        )
        targets = torch.tensor(answers, device=logits.device)
        return torch.nn.functional.cross_entropy(logits.transpose(1, 2), targets, reduction="none").mean(1)

    pupil = Pupil(
        network,
        lambda texts: question.about(tokenizer, texts),
        lambda rows: question.odds(network, rows),
        losses,
    )
    settings = tune(pupil, lesson, checkpoints, LORA_RECIPE if rank else RECIPE, options)
    save_pretrained(tokenizer, adapted.merge_and_unload() if adapted else network, model)
    (model / QUESTION).write_bytes(msgspec.json.encode(question))
    return settings
