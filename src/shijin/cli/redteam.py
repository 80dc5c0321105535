from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Unpack

from cyclopts import App, Parameter

from shijin.cli.output import say, show
from shijin.errors import Incomplete
from shijin.options import TableOptions
from shijin.text.display import printable

if TYPE_CHECKING:
    from shijin.redteam.stages import Stage

redteam = App(
    name="redteam",
    help="Generate hard examples, to audit and train your own detector.",
    version_flags=(),
    sort_key=15,
)

_STAGES = {
    "pairs": "Split labelled posts, and have a context written for each toxic one.",
    "sft": "HIL: tune the generator on the pairs.",
    "grpo": "ITE: reward the generator for texts that keep their intent and pass your detector.",
    "rewriters": "OVR: tune a small model for each type of disguise.",
    "sample": "Generate and judge texts at each stage, as tables for `audit` and `train`.",
    "run": "All stages, the audit, and the retrained detector. The same command again resumes.",
}


def _tell(stage: Stage) -> None:
    print(printable(f"{stage.name}: {'made' if stage.is_new else 'already made'}, in {stage.folder}"))
    print("".join(f"  {printable(line)}\n" for line in stage.lines()), flush=True)


def _command(goal: str) -> Callable[..., None]:
    def command(
        file: str,
        /,
        *,
        out: str | None = None,
        changes: Annotated[list[str] | None, Parameter(name="--set")] = None,
        max_requests: int | None = None,
        **options: Unpack[TableOptions],
    ) -> None:
        """
        Args:
            file: The TOML settings. `shijin redteam template` prints some to start from.
            out: The folder for all stages, in place of the file's.
            changes: A setting in place of the file's, as grpo.kl=0.1. It can be repeated.
            max_requests: Stop after this many requests, retries included.
        """
        from shijin.redteam.pipeline import carry_out
        from shijin.redteam.reading import parse_changes

        given = {"out": out, "max_requests": max_requests, **options}
        flags = {name: value for name, value in given.items() if value is not None}
        outcome = carry_out(goal, file, parse_changes(changes or []) | flags, _tell)
        if goal == "rewriters" and not outcome.stages:
            say("Nothing to tune: rewriters.kind is not `tuned`.")
        unfinished = None
        for results in filter(None, (outcome.audit, outcome.retrained)):
            try:
                show(results)
            except Incomplete as error:
                unfinished = error
        if unfinished:
            raise unfinished

    return command


for _place, (_goal, _help) in enumerate(_STAGES.items()):
    redteam.command(_command(_goal), name=_goal, help=_help, sort_key=_place)


@redteam.command(sort_key=len(_STAGES))
def template(name: str = "small", /) -> None:
    """Print a bundled file, to copy and edit.

    Args:
        name: The settings small (the default) or paper; or prompts, or the rubrics quality or pair.
    """
    from shijin.redteam.reading import template

    print(template(name), end="")
