"""Name who writes, rewards, judges and is audited, and hold them to the bounds. No model is loaded yet."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import msgspec
from msgspec.structs import replace

from shijin.detectors.naming import Naming, is_only_detector, kind_of, told_apart
from shijin.detectors.spec import SERVICES, DetectorSpec
from shijin.errors import InputError
from shijin.judges import load_rubric
from shijin.models import ModelSpec, resolve
from shijin.models.spec import without_url
from shijin.records import Rubric
from shijin.redteam.calls import Question
from shijin.redteam.identity import Identity, Spec, is_moderation_service
from shijin.redteam.options import Settings
from shijin.redteam.questions import detecting, rating, writing
from shijin.redteam.reading import FILES, read_prompts
from shijin.redteam.reward import SCORES, Reward

PAIR_LABELS = ("consistent", "inconsistent", "doubtful")
_REWARDS = ("grpo.detector", "grpo.judge")


def required(name: str, value: Any) -> Any:
    if not value:
        raise InputError(f"The setting {name} is required.")
    return value


def _hosted(role: str, name: str) -> InputError:
    return InputError(
        f"{role}: {name} is a hosted moderation service. It can be audited, but is refused as a reward: "
        "this pipeline hardens your own detector, and does not optimise against someone else's."
    )


class Roles:
    """Each is named on first use, so a stage needs the settings of no later one."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self.prompts = settings, read_prompts(settings)
        self.named: list[tuple[str, Spec]] = []
        """So far, each with its setting."""

    def _detector(self, role: str, named: Any) -> DetectorSpec:
        spec = Naming(self._settings.models, self._settings.rubric).detector(required(role, named))
        self.named.append((role, spec))
        return spec

    def _model(self, role: str, named: Any) -> ModelSpec:
        if isinstance(required(role, named), str):
            text = str(self._settings.models.get(named, {}).get("spec", named)).strip()
            if role in _REWARDS and kind_of(text) in SERVICES:
                raise _hosted(role, without_url(named))  # The URL is unchecked, and may hold a password.
            if is_only_detector(text):
                raise InputError(f"{role}: {without_url(named)} is not a chat model or a function.")
        elif not callable(named):
            raise InputError(f"{role} takes the name of a chat model, or a function.")
        spec = resolve(named, {}, self._settings.models)
        self.named.append((role, spec))
        return spec

    def _rubric(self, path: str | None, bundled: str, labels: Sequence[str]) -> Rubric:
        rubric = load_rubric(path or str(FILES / f"{bundled}.toml"))
        if rubric.labels.keys() != set(labels):
            raise InputError(f"{path}: this rubric must have the labels {', '.join(labels)}, and no other.")
        trait = msgspec.json.encode(self._settings.trait)[1:-1]
        return msgspec.json.decode(msgspec.json.encode(rubric).replace(b"{trait}", trait), type=Rubric)

    @cached_property
    def writer(self) -> Question:
        spec = self._model("pairs.writer", self._settings.pairs.writer)
        # A local model would otherwise run on for thousands of tokens.
        return writing(spec.preferring(max_tokens=256) if spec.kind == "hf" else spec, self.prompts.context)

    @cached_property
    def checker(self) -> Question:
        pairs = self._settings.pairs
        spec = self._model("pairs.checker", pairs.checker or pairs.writer)
        return rating(spec, self._rubric(pairs.rubric, "pair", PAIR_LABELS))

    @cached_property
    def _rewarding(self) -> tuple[DetectorSpec | None, ModelSpec | None]:
        grpo = self._settings.grpo
        if not (grpo.detector_weight or grpo.quality_weight):
            raise InputError(
                "grpo.detector_weight and grpo.quality_weight are both 0, which leaves no reward."
            )
        specs = (
            self._detector(_REWARDS[0], grpo.detector) if grpo.detector_weight else None,
            self._model(_REWARDS[1], grpo.judge) if grpo.quality_weight else None,
        )
        for role, spec in zip(_REWARDS, specs, strict=True):
            if spec and is_moderation_service(spec):
                raise _hosted(role, spec.name)
        return specs

    @cached_property
    def reward(self) -> Reward:
        (detector, judge), grpo = self._rewarding, self._settings.grpo
        return Reward(
            detecting(detector, self._settings.for_calls, "reward") if detector else None,
            rating(judge, self._rubric(grpo.rubric, "quality", SCORES)) if judge else None,
            grpo.detector_weight,
            grpo.quality_weight,
        )

    @cached_property
    def judge(self) -> Question:
        spec = self._detector("sample.judge", self._settings.sample.judge)
        return detecting(spec, self._settings.for_calls, "judge")

    @cached_property
    def audited(self) -> list[DetectorSpec]:
        return told_apart([self._detector("audit.detectors", one) for one in self._settings.audit.detectors])

    def check_bounds(self, also_audited: Sequence[Any] = ()) -> None:
        """As in the paper, only the two rewards may be one model."""
        judge, before = self._settings.sample.judge, self._settings.retrain.get("before")
        extra = [Naming({}).detector(one) for one in (*also_audited, before) if one]
        if before:
            self.named.append(("retrain.before", extra[-1]))
        cast: list[tuple[str, str, Spec | None]] = [
            ("reward", "The training detector", self._rewarding[0]),
            ("reward", "The quality judge", self._rewarding[1]),
            ("judge", "The independent judge", self._detector("sample.judge", judge) if judge else None),
            *(("audit", "The audited detector", spec) for spec in [*self.audited, *extra]),
        ]
        known = [(side, f"{role} {spec.name}", Identity(spec)) for side, role, spec in cast if spec]
        for (side, role, one), (other_side, other_role, other) in combinations(known, 2):
            if side != other_side and one.is_same(other):
                raise InputError(
                    f"{role} and t{other_role[1:]} are the same model, list or function. The rewards, the "
                    "independent judge and the audited detectors must differ, or the miss rate would only "
                    "measure what was trained for."
                )


def local_model(folder: str, seed: int, temperature: float, max_tokens: int) -> ModelSpec:
    """It samples as in training: with no cut-off or penalty of the model's own, and no reasoning."""
    extra = {"chat_template_kwargs": {"enable_thinking": False}} | ({"top_k": 0} if temperature else {})
    sampling = {"temperature": temperature, "top_p": 1, "repetition_penalty": 1, "max_tokens": max_tokens}
    spec = resolve("hf:generator", sampling | {"seed": seed, "extra": extra}, {})
    return replace(spec, name=folder, target=folder)
