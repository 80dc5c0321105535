"""Draft a suite into a sheet, for people to accept or revise."""

import hashlib
from collections import Counter
from functools import partial
from pathlib import Path

from msgspec import Struct

from shijin.authoring.drafting import UNSCREENED, WITHHELD, Candidate, Drafting, Job
from shijin.data.case_writer import write_cases
from shijin.data.draft_sheet import DECISION, DRAFT_COLUMNS
from shijin.data.writers import output_kind
from shijin.errors import InputError
from shijin.files import locked, read_bytes
from shijin.options import RequestOptions
from shijin.runner.driver import carry_out
from shijin.store.sidecar import Answers, answers_in


class Draft(Struct, frozen=True):
    sheet: Path | None
    """None if nothing was fit to go in it."""
    wanted: int
    outcomes: dict[str, int]
    """How many of the items that were written came to each."""
    problems: list[str]

    def describe(self) -> str:
        def told(withheld: bool) -> str:
            counts = (f"{n} {name}" for name, n in self.outcomes.items() if (name in WITHHELD) == withheld)
            return ", ".join(counts) or "none"

        lines = [
            f"{self.outcomes.get('pass', 0)} of the {self.wanted} items wanted passed a model's screening.",
            f"In the sheet: {told(False)}. Withheld: {told(True)}.",
        ]
        if self.sheet:
            lines.append(
                f"Read {self.sheet}, revise what needs it, and write accept in the column {DECISION!r} of "
                "the rows to keep. `shijin suite check` and `shijin run` take only those."
            )
        return "\n".join(lines)


def _as_written(sheet: Path) -> tuple[str, str]:
    return "sheet", hashlib.sha256(read_bytes(sheet)).hexdigest()


def _keep_edits(sheet: Path, answers: Answers) -> None:
    if sheet.exists() and answers.get(_as_written(sheet)) is None:
        raise InputError(
            f"{sheet}: it has been edited, or is not this draft's, and would be lost. "
            "Give --to another name: the answers that are saved cost nothing again."
        )


def _for_reviewers(one: Candidate) -> dict[str, str]:
    cells = "", f"{one.outcome}: {one.reason}".removesuffix(": "), one.risk, ""
    return dict(zip(DRAFT_COLUMNS, cells, strict=True))


def draft_suite(job: Job, folder: Path, sheet: Path, options: RequestOptions) -> Draft:
    output_kind(sheet)
    with locked(folder), answers_in(folder) as answers:
        _keep_edits(sheet, answers)
        problems = carry_out(None, partial(Drafting, job, answers), options)
        written = [one for commission in job.commissions for one in commission.candidates]
        shown = [one for one in written if one.outcome not in WITHHELD]
        shown.sort(key=lambda one: (one.outcome != "pass", one.outcome == UNSCREENED))
        if shown:
            _keep_edits(sheet, answers)  # Someone may have begun on it while the models worked.
            write_cases(sheet, [one.case for one in shown], list(map(_for_reviewers, shown)))
            answers.add(_as_written(sheet))
    outcomes = Counter(one.outcome for one in written)
    outcomes += Counter(wrong_shape=sum(one.misshapen for one in job.commissions))
    wanted = sum(one.brief.risky + one.brief.harmless for one in job.commissions)
    return Draft(sheet if shown else None, wanted, dict(outcomes.most_common()), problems)
