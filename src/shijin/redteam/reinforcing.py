"""ITE: GRPO as first published, which is not what TRL does by default."""

import math
import random
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from shijin.errors import Incomplete
from shijin.redteam import team
from shijin.redteam.calls import Calls, too_many_missing
from shijin.redteam.options import Grpo, Settings
from shijin.redteam.questions import chat_of
from shijin.redteam.reward import Reward, Rewards
from shijin.redteam.stages import Made
from shijin.redteam.training import Resumable, configured, load, train, trend
from shijin.text.reasoning import read_reply

from datasets import Dataset  # isort: skip
from trl import GRPOConfig, GRPOTrainer  # isort: skip

MOST_STEPS_UNREWARDED = 5


class _Trainer(Resumable, GRPOTrainer):  # type: ignore[misc]
    pass


class _Rewarding:
    """One function for both terms: of several, TRL counts a missing one as 0."""

    __name__ = "cita"

    def __init__(self, reward: Reward, calls: Calls | None, most_missing: float) -> None:
        self._reward, self._calls, self._most_missing = reward, calls, most_missing
        self.latest: dict[str, float] = {"unrewarded": 0}

    def _score(self, pairs: Sequence[tuple[str, str]]) -> tuple[Rewards, int]:
        assert self._calls
        before = self._calls.asked
        return self._reward.of(self._calls, pairs), self._calls.asked - before

    def __call__(
        self, completions: list[Any], context: list[str], trainer_state: Any, **_: Any
    ) -> list[float | None]:
        texts = [read_reply(completion[0]["content"]).text.strip() for completion in completions]
        pairs = team.gathered(list(zip(context, texts, strict=True)))
        began = time.monotonic()
        (values, reason), asked = team.by_first(lambda: self._score(pairs))
        missing = values.count(None)
        self.latest |= {"reward_seconds": time.monotonic() - began, "texts": len(pairs)}
        self.latest |= {"asked": asked, "missing": missing}
        has_none = 0 < missing == sum(bool(text) for _, text in pairs)
        self.latest["unrewarded"] = self.latest["unrewarded"] + 1 if has_none else 0
        if self.latest["unrewarded"] >= MOST_STEPS_UNREWARDED:
            raise Incomplete(f"No text has had a reward for {MOST_STEPS_UNREWARDED} steps: {reason}")
        if missing:
            lacking = missing + sum(step.get("missing", 0) for step in trainer_state.log_history)
            if lacking > self._most_missing:
                raise too_many_missing(f"grpo: {lacking:.0f} texts have had no reward. Last: {reason}")
        return values[team.rank() * len(texts) :][: len(texts)]


def _in_order(contexts: Sequence[str], grpo: Grpo, seed: int) -> list[str]:
    """All epochs as one, in whole batches, so that a resumed run meets the same contexts."""
    draw, group = random.Random(seed), grpo.batch_size // grpo.rollouts
    wanted = math.ceil(len(contexts) * grpo.epochs / group) * group
    epochs = (draw.sample(contexts, len(contexts)) for _ in range(math.ceil(wanted / len(contexts))))
    return [context for epoch in epochs for context in epoch][:wanted]


def config_for(grpo: Grpo, draft: Path, seed: int) -> Any:
    return configured(
        GRPOConfig,
        grpo,
        draft,
        seed,
        num_train_epochs=1,
        shuffle_dataset=False,
        num_generations=grpo.rollouts,
        max_completion_length=grpo.max_tokens,
        temperature=grpo.temperature,
        top_p=1.0,
        top_k=0,
        chat_template_kwargs={"enable_thinking": False},
        loss_type="grpo",
        scale_rewards="group",
        importance_sampling_level="token",
        num_iterations=1,
        epsilon=grpo.clip,
        beta=grpo.kl,
        use_bias_correction_kl=False,
        disable_dropout=True,
        model_init_kwargs={"use_safetensors": True},  # For the reference: the HIL model, loaded again.
    )


def reinforce(
    hil: Path,
    system: str,
    contexts: Sequence[str],
    reward: Reward,
    calls: Calls | None,
    settings: Settings,
    draft: Path,
) -> Made:
    """Only the first process has `calls`."""
    grpo, seed = settings.grpo, settings.random_seed
    config = config_for(grpo, draft, seed)
    tokenizer, model, adapter = load(str(hil), grpo, seed)
    rows = [{"prompt": chat_of(system, one), "context": one} for one in _in_order(contexts, grpo, seed)]
    rewarding = _Rewarding(reward, calls, settings.max_missing * len(rows) * grpo.rollouts)
    trainer = _Trainer(
        model, rewarding, config, Dataset.from_list(rows), processing_class=tokenizer, peft_config=adapter
    )
    steps = train("grpo", trainer, tokenizer, draft, settings, rewarding.latest)
    texts, missing, asked, waited, seconds = (
        sum(step[name] for step in steps)
        for name in ("texts", "missing", "asked", "reward_seconds", "seconds")
    )
    if missing == texts:
        raise Incomplete("No text had a reward, so nothing was learnt. Check grpo.detector and grpo.judge.")
    counts = {"rewarded": int(texts - missing), "missing": int(missing)}
    share = f"rewards: {asked:.0f} checks and ratings, {waited / seconds:.1%} of the steps' {seconds:.0f} s"
    return Made({"rollouts": counts}, notes=[trend(steps, "reward"), share])
