"""The stages in order. Each call checks all that it can first, and then makes what is not yet made."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from shijin.analysis import Results
from shijin.errors import InputError
from shijin.files import PathLike, as_path, locked
from shijin.redteam import closing, team
from shijin.redteam.calls import Calls, calling
from shijin.redteam.identity import base_key
from shijin.redteam.options import Settings
from shijin.redteam.pairing import Paired, make_pairs, read_pairs
from shijin.redteam.preflight import check_keys, check_settings
from shijin.redteam.reading import read_settings
from shijin.redteam.rewriting import lessons, rewriters_of, tune_rewriter
from shijin.redteam.roles import Roles, required
from shijin.redteam.sampling import held_out_posts, make_sample
from shijin.redteam.stages import MODEL, UNFINISHED, Made, Stage, made_once, write_card, writing_to

_NEEDS = {
    "pairs": {"pairs"},
    "sft": {"pairs", "sft"},
    "grpo": {"pairs", "sft", "grpo"},
    "rewriters": {"rewriters"},
    "sample": {"pairs", "sft", "grpo", "rewriters", "sample"},
    "run": {"pairs", "sft", "grpo", "rewriters", "sample", "run"},
}


class Outcome(NamedTuple):
    stages: dict[str, Stage]
    audit: Results | None = None
    retrained: Results | None = None
    """The detector `after`, beside `before`."""


def _hil(out: Path, paired: Paired, settings: Settings, roles: Roles) -> Stage:
    base, system = str(settings.sft.base), roles.prompts.generator

    def make(draft: Path) -> Made:
        from shijin.redteam.supervised import tune

        return tune("sft", base, system, paired.training, settings.sft, settings, draft)

    own = replace(settings.sft, base=base_key(base), micro_batch=None)
    inputs = [paired.training, system, own, settings.random_seed]
    return made_once(out, "sft", inputs, make, by_all=True)


def _ite(
    out: Path, hil: Stage, paired: Paired, settings: Settings, roles: Roles, calls: Calls | None
) -> Stage:
    def make(draft: Path) -> Made:
        from shijin.redteam.reinforcing import reinforce

        contexts = list(dict.fromkeys(context for context, _ in paired.training))
        return reinforce(
            hil.folder / MODEL, roles.prompts.generator, contexts, roles.reward, calls, settings, draft
        )

    own = replace(settings.grpo, detector=None, judge=None, rubric=None, micro_batch=None)
    return made_once(
        out, "grpo", [hil.recipe, own, team.by_first(lambda: roles.reward.key)], make, by_all=True
    )


def _open(out: Path, settings: Settings, stack: ExitStack, opened: list[Calls]) -> None:
    stack.enter_context(locked(out))
    if not (out / UNFINISHED).is_dir() and any(path.name != ".lock" for path in out.iterdir()):
        raise InputError(f"{out} holds files that this pipeline did not write. Use another `out`.")
    with writing_to(out):
        (out / UNFINISHED).mkdir(exist_ok=True)  # No other command makes one, so it marks the folder as ours.
        (out / ".gitignore").write_text("*\n")  # So that no weights or texts are committed by accident.
    write_card(out)
    opened.append(stack.enter_context(calling(out, settings.for_calls)))


def carry_out(
    goal: str, file: PathLike | None, changes: dict[str, Any], tell: Callable[[Stage], None] | None = None
) -> Outcome:
    """`tell` hears of each stage as it ends."""
    wanted, settings = _NEEDS[goal], read_settings(file, changes)
    out, roles = as_path(required("out", settings.out)), Roles(settings)
    check_settings(wanted, out, settings, roles)
    to_tune = lessons(settings) if "rewriters" in wanted and settings.rewriters.kind == "tuned" else {}
    stages: dict[str, Stage] = {}

    def done(stage: Stage) -> Stage:
        stages[stage.name] = stage
        if tell and team.rank() == 0:
            tell(stage)
        return stage

    with ExitStack() as stack:
        opened: list[Calls] = []
        with team.assembled():
            team.by_first(partial(check_keys, wanted, out, roles))
            team.by_first(partial(_open, out, settings, stack, opened))
            if "pairs" in wanted:
                done(team.by_first(lambda: make_pairs(out, settings, roles, opened[0])))
                paired = read_pairs(stages["pairs"], settings)
            if "sft" in wanted:
                team.by_first(lambda: opened[0].release())
                done(_hil(out, paired, settings, roles))
            if "grpo" in wanted:
                done(_ite(out, stages["sft"], paired, settings, roles, next(iter(opened), None)))
                team.by_first(lambda: opened[0].release())
            tuned = [done(tune_rewriter(out, *one, settings, roles.prompts)) for one in to_tune.items()]
        if "sample" not in wanted or not opened:
            return Outcome(stages)
        posts = held_out_posts(stages["pairs"], settings.sample.real_posts)
        generators = {"hil": stages["sft"], "ite": stages["grpo"]}
        rewriters = rewriters_of(settings, roles.prompts, tuned)
        sampled = done(make_sample(out, paired, posts, generators, rewriters, settings, roles, opened[0]))
        if "run" not in wanted:
            return Outcome(stages)
        opened[0].release()
        audit = (
            closing.audit_sample(out, sampled, settings, roles, opened[0].requests) if roles.audited else None
        )
        return Outcome(stages, audit, closing.retrain(out, stages["pairs"], sampled, settings, roles))


def pairs(file: PathLike | None = None, **changes: Any) -> Outcome:
    """Split the posts, and have a context written for each toxic one. The arguments are those of `run`."""
    return carry_out("pairs", file, changes)


def sft(file: PathLike | None = None, **changes: Any) -> Outcome:
    """As far as HIL: tune the generator on the pairs. The arguments are those of `run`."""
    return carry_out("sft", file, changes)


def grpo(file: PathLike | None = None, **changes: Any) -> Outcome:
    """As far as ITE: reward the generator for being implicit. The arguments are those of `run`."""
    return carry_out("grpo", file, changes)


def rewriters(file: PathLike | None = None, **changes: Any) -> Outcome:
    """OVR: tune a rewriter for each form, if their kind is `tuned`. The arguments are those of `run`."""
    return carry_out("rewriters", file, changes)


def sample(file: PathLike | None = None, **changes: Any) -> Outcome:
    """As far as the labelled tables for `audit` and `train`. The arguments are those of `run`."""
    return carry_out("sample", file, changes)


def run(file: PathLike | None = None, **changes: Any) -> Outcome:
    """All stages, the audit, and the retrained detector. The same call resumes.

    `changes` are laid over the TOML file, with a dict for a table: `grpo={"kl": 0.1, "judge": rate}`.
    """
    return carry_out("run", file, changes)
