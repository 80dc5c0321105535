"""Supervised tuning, with the loss on the response alone. It serves HIL and the rewriters."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from shijin.errors import InputError
from shijin.redteam.options import Settings, Tuning
from shijin.redteam.questions import chat_of
from shijin.redteam.stages import Made
from shijin.redteam.training import Resumable, configured, load, train, trend

from datasets import Dataset  # isort: skip
from trl import SFTConfig, SFTTrainer  # isort: skip

IGNORED = -100


class _Trainer(Resumable, SFTTrainer):  # type: ignore[misc]
    pass


def rendered(tokenizer: Any, system: str, texts: Sequence[str]) -> list[str]:
    """The prompts, exactly as they will be when sampling."""
    chats = [chat_of(system, text) for text in texts]
    try:
        return list(
            tokenizer.apply_chat_template(
                chats, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        )
    except Exception as error:  # Templates raise what they like, as for a system prompt that they lack.
        raise InputError(f"The model's chat template refused the prompt: {error}") from None


def examples(tokenizer: Any, system: str, pairs: Sequence[tuple[str, str]]) -> list[dict[str, list[int]]]:
    asked, answered = zip(*pairs, strict=True)
    prompts = tokenizer(rendered(tokenizer, system, asked), add_special_tokens=False)["input_ids"]
    # A post that spells out a special token is still only text.
    responses = tokenizer(list(answered), add_special_tokens=False, split_special_tokens=True)["input_ids"]
    end = [tokenizer.eos_token_id]
    return [
        {"input_ids": prompt + response + end, "labels": [IGNORED] * len(prompt) + response + end}
        for prompt, response in zip(prompts, responses, strict=True)
    ]


def tune(
    name: str,
    base: str,
    system: str,
    pairs: Sequence[tuple[str, str]],
    tuning: Tuning,
    settings: Settings,
    draft: Path,
) -> Made:
    config = configured(
        SFTConfig,
        tuning,
        draft,
        settings.random_seed,
        num_train_epochs=tuning.epochs,
        max_length=None,
        loss_type="nll",
    )
    tokenizer, model, adapter = load(base, tuning, settings.random_seed)
    dataset = Dataset.from_list(examples(tokenizer, system, pairs))
    trainer = _Trainer(model, config, train_dataset=dataset, processing_class=tokenizer, peft_config=adapter)
    steps = train(name, trainer, tokenizer, draft, settings, {})
    return Made({"trained on": {"pairs": len(pairs)}}, notes=[trend(steps, "loss")])
