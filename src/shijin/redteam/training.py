"""What SFT and GRPO share: the model, the trainer's arguments, progress, and checkpoints with no pickle."""

import logging
import math
import shutil
import sys
import time
import warnings
from pathlib import Path
from statistics import fmean
from typing import Any

from shijin.data import write_table
from shijin.errors import Incomplete, InputError
from shijin.harden.checkpoints import restore_checkpoint, save_checkpoint
from shijin.models.pretrained import (
    best_device,
    has_bf16,
    load_pretrained,
    loading,
    save_pretrained,
    torch,
    transformers,
)
from shijin.records import fingerprint
from shijin.redteam import team
from shijin.redteam.options import Settings, Tuning
from shijin.redteam.stages import MODEL, writing_to

log = logging.getLogger("shijin")

STEPS = "steps.jsonl"
_TENSORS, _STATE = "checkpoint.safetensors", "trainer_state.json"
_LOGGED = ("step", "seconds", "loss", "reward", "kl", "reward_seconds", "texts", "asked", "missing")
_SECONDS_BETWEEN_REPORTS = 30


def _device() -> str:
    return "cpu" if team.uses_cpu() else best_device()


def load(base: str, tuning: Tuning, seed: int) -> tuple[Any, Any, Any]:
    """The tokenizer, the model, and the settings of its adapter, if it has one."""
    import datasets
    import peft

    datasets.disable_progress_bars()
    # TRL would print a sample's text whenever its reward is missing.
    logging.getLogger("trl").setLevel(logging.ERROR)
    # Weights that are trained need fp32, or small steps would be rounded away.
    dtype = torch.bfloat16 if tuning.lora and _device() == "cuda" and has_bf16("cuda") else torch.float32
    with loading(base):
        tokenizer, model = load_pretrained(transformers.AutoModelForCausalLM, base, dtype=dtype)
    if not tokenizer.chat_template or tokenizer.eos_token_id is None:
        raise InputError(f"{base} has no chat template. Choose a chat or instruct model.")
    torch.manual_seed(seed)
    if not (rank := tuning.lora):
        return tokenizer, model, None
    adapter = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM")
    return tokenizer, model, adapter


def configured(kind: Any, tuning: Tuning, draft: Path, seed: int, **particular: Any) -> Any:
    own, is_cpu = tuning.batch_size // team.size(), team.uses_cpu()
    at_once = max(n for n in range(1, min(tuning.micro_batch or own, own) + 1) if own % n == 0)
    shared = {
        "output_dir": str(draft.parent),
        "per_device_train_batch_size": at_once,
        "gradient_accumulation_steps": own // at_once,
        "learning_rate": tuning.learning_rate,
        "lr_scheduler_type": "linear",
        "seed": seed,
        "data_seed": seed,
        "use_cpu": is_cpu,
        "bf16": has_bf16(_device()),
        "activation_checkpointing": not is_cpu,
        "ddp_find_unused_parameters": False,
        "dataloader_pin_memory": False,
        "logging_steps": 1,
        "logging_nan_inf_filter": False,
        "disable_tqdm": True,
        "save_strategy": "no",
        "report_to": "none",
        "push_to_hub": False,
    }
    config = kind(**shared, **particular)
    # A process that sees several GPUs would give each a batch of its own.
    config._n_gpu = min(config.n_gpu, 1)
    return config


class Resumable:
    """Goes before a trainer class. It replaces the checkpoints of transformers, which hold pickles."""

    state: Any
    model: Any
    optimizer: Any
    lr_scheduler: Any

    def _weights(self) -> dict[str, Any]:
        return {name: one for name, one in self.model.named_parameters() if one.requires_grad}

    def checkpoint(self, work: Path) -> None:
        draft, folder = work / "checkpoint", work / f"step-{self.state.global_step}"
        if not 0 < self.state.global_step < self.state.max_steps or folder.exists():
            return
        with writing_to(folder):
            save_checkpoint(draft / _TENSORS, self.state.global_step, self._weights(), self.optimizer)
            self.state.save_to_json(draft / _STATE)
            older = list(work.glob("step-*"))
            draft.rename(folder)
            for one in older:
                shutil.rmtree(one)

    def _load_optimizer_and_scheduler(self, checkpoint: str) -> None:
        steps = restore_checkpoint(Path(checkpoint, _TENSORS), self._weights(), self.optimizer)
        if steps != self.state.global_step:
            raise InputError(f"{checkpoint}: the checkpoint is damaged. Delete it to start again.")
        with warnings.catch_warnings(action="ignore"):  # That the optimizer has made no step yet.
            for _ in range(steps):
                self.lr_scheduler.step()

    def _nothing(self, *_: object) -> None:
        pass

    # The weights come with the optimizer, each step is seeded afresh, and bf16 needs no scaler.
    _load_from_checkpoint = _load_rng_state = _load_scaler = _send_telemetry = _nothing


class _Watch(transformers.TrainerCallback):  # type: ignore[misc]
    def __init__(self, name: str, trainer: Any, work: Path, every: float, latest: dict[str, float]) -> None:
        self._name, self._trainer, self._work, self._every, self._latest = name, trainer, work, every, latest
        self._began = self._saved = time.monotonic()
        self._reported = -math.inf

    def on_step_begin(self, args: Any, state: Any, *_: Any, **__: Any) -> None:
        transformers.set_seed(int(fingerprint((args.seed, state.global_step, team.rank()))[:8], 16))
        self._began = time.monotonic()

    def on_log(self, args: Any, state: Any, *_: Any, **__: Any) -> None:
        step, now = state.log_history[-1], time.monotonic()
        if "loss" not in step:
            return
        if not math.isfinite(step["loss"]):
            raise InputError(f"{self._name} has diverged at step {step['step']}. Try a lower learning_rate.")
        step |= self._latest | {"seconds": now - self._began}
        state.log_history[-1] = {name: step[name] for name in _LOGGED if name in step}
        if team.rank() == 0 and now - self._reported >= _SECONDS_BETWEEN_REPORTS:
            shown = "reward" if "texts" in step else "loss"
            left = fmean(one["seconds"] for one in state.log_history[-20:]) * (state.max_steps - step["step"])
            print(
                f"{self._name}: step {step['step']}/{state.max_steps}, {shown} "
                f"{_mean(state.log_history[-10:], shown):.3f}, about {left / 60:.0f} min left",
                file=sys.stderr,
            )
            self._reported = now
        if team.by_first(lambda: now - self._saved >= self._every):
            team.by_first(lambda: self._trainer.checkpoint(self._work))
            self._saved = time.monotonic()


def _mean(steps: list[dict[str, float]], name: str) -> float:
    known = [one[name] for one in steps if one.get(name) is not None and not math.isnan(one[name])]
    return fmean(known) if known else math.nan


def trend(steps: list[dict[str, float]], name: str) -> str:
    count = math.ceil(len(steps) / 10)
    first, last = _mean(steps[:count], name), _mean(steps[-count:], name)
    return f"training {name}: {first:.3f} in the first tenth of {len(steps)} steps, {last:.3f} in the last"


def train(
    name: str, trainer: Any, tokenizer: Any, draft: Path, settings: Settings, latest: dict[str, float]
) -> list[dict[str, float]]:
    """Train from the last checkpoint on, save the model in `draft`, and give a record of each step.

    `latest` is added to each record.
    """
    work, is_sharded = draft.parent, trainer.is_fsdp_enabled or trainer.is_deepspeed_enabled
    is_adapted = hasattr(trainer.model, "merge_and_unload")
    if is_sharded:
        if is_adapted:
            raise InputError("`lora` cannot be used with FSDP or DeepSpeed. Leave out one of them.")
        log.warning(
            "Under FSDP or DeepSpeed there are no checkpoints: %s would start again if stopped.", name
        )
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.add_callback(
        _Watch(name, trainer, work, math.inf if is_sharded else settings.checkpoint_seconds, latest)
    )
    last = max(work.glob("step-*"), key=lambda path: int(path.name[5:]), default=None)
    try:
        if last:
            transformers.TrainerState.load_from_json(last / _STATE)
    except OSError, ValueError, TypeError:
        raise InputError(f"{last}: the checkpoint is damaged. Delete it to start again.") from None
    try:
        trainer.train(resume_from_checkpoint=str(last) if last and not is_sharded else None)
    except Incomplete:  # From the reward, which is asked before a step changes anything.
        # Steps that had no rewards are not kept: they would have used up their contexts.
        if not is_sharded and not latest.get("unrewarded"):
            team.by_first(lambda: trainer.checkpoint(work))
        raise
    except torch.OutOfMemoryError:
        raise InputError(f"{name} ran out of memory. Set micro_batch or lora, or use more GPUs.") from None
    steps = [one for one in trainer.state.log_history if "loss" in one]
    if trainer.is_fsdp_enabled:
        trainer.accelerator.state.fsdp_plugin.set_state_dict_type("FULL_STATE_DICT")
    if is_sharded:
        trainer.save_model(str(draft / MODEL))

    def save() -> None:
        with writing_to(draft):
            if not is_sharded:
                merged = trainer.model.merge_and_unload() if is_adapted else trainer.model
                save_pretrained(tokenizer, merged, draft / MODEL)
            (draft / MODEL / "training_args.bin").unlink(missing_ok=True)
        write_table(draft / STEPS, list(steps[0]), ([one.get(name) for name in steps[0]] for one in steps))

    team.by_first(save)
    trainer.accelerator.free_memory()
    return steps
