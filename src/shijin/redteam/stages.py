"""A stage's folder is whole or absent, and records what it was made from, so that it is made only once."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from shijin.errors import InputError, refuse_newer
from shijin.files import read_bytes, sha256_of, write_failure
from shijin.records import Estimate, fingerprint
from shijin.redteam import team
from shijin.redteam.reading import FILES
from shijin.version import __version__

log = logging.getLogger("shijin")

FORMAT = 1
CARD = "DATA_CARD.md"
MODEL = "model"
UNFINISHED = ".unfinished"
# Hidden, so that `audit` and `train` can be given the folder.
_RECORD = ".stage.json"


class Made(msgspec.Struct, frozen=True):
    counts: dict[str, dict[str, int]] = {}
    figures: list[Estimate] = []
    notes: list[str] = []


class _Record(msgspec.Struct, frozen=True):
    format: int
    recipe: str
    made: Made
    files: str = ""
    """Their digest when the stage was made."""


class Stage(NamedTuple):
    name: str
    folder: Path
    recipe: str
    made: Made
    is_new: bool

    def lines(self) -> Iterator[str]:
        for what, counts in self.made.counts.items():
            yield f"{what}: " + ", ".join(f"{number} {name}" for name, number in counts.items())
        for one in self.made.figures:
            yield f"{', '.join(one.group.values())}, {one.metric}: {figure(one)}"
        yield from self.made.notes


def figure(one: Estimate) -> str:
    shape = ".3f" if one.metric == "reward" else ".1%"
    value = "none" if one.value is None else f"{one.value:{shape}} [{one.low:{shape}}, {one.high:{shape}}]"
    return f"{value}, n={one.n}, missing={one.missing}"


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise write_failure(folder, error) from None


def write_card(folder: Path, stage: Stage | None = None) -> None:
    text = (FILES / "card.md").read_text(encoding="utf-8").replace("{version}", __version__)
    if stage:
        text += f"\n## The stage `{stage.name}`\n\n" + "".join(f"- {line}\n" for line in stage.lines())
    with writing_to(folder):
        (folder / CARD).write_text(text, encoding="utf-8")


def _record_in(folder: Path) -> _Record | None:
    if not (folder / _RECORD).is_file():
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} holds files that this pipeline did not write. Use another `out`.")
        return None
    try:
        fields = msgspec.json.decode(read_bytes(folder / _RECORD), type=dict[str, Any])
        refuse_newer(folder, fields.get("format"), FORMAT)
        return msgspec.convert(fields, _Record)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(
            f"{folder / _RECORD} is damaged: {error}. Delete the folder to make it again."
        ) from None


def _digest(folder: Path) -> str:
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != _RECORD)
    return fingerprint({path.relative_to(folder).as_posix(): sha256_of(path) for path in paths})


def _keep_edits(folder: Path) -> None:
    if (record := _record_in(folder)) and record.files != _digest(folder):
        names = (f"{folder.name}.previous{f'-{number}' if number > 1 else ''}" for number in count(1))
        kept = folder.rename(next(path for path in map(folder.with_name, names) if not path.exists()))
        log.warning("%s is made again. You had changed its files, so they are kept in %s.", folder, kept)


def made_once(
    out: Path, name: str, inputs: object, make: Callable[[Path], Made], by_all: bool = False
) -> Stage:
    """`make` fills a draft folder, and may keep checkpoints beside it. The old stage stays until it ends.

    With `by_all`, every process calls this, and `make` too.
    """
    recipe, folder = fingerprint(inputs)[:16], out / name
    work = out / UNFINISHED / name / recipe
    draft = work / "draft"

    def begin() -> _Record | None:
        with writing_to(folder):
            if (record := _record_in(folder)) and record.recipe == recipe:
                return record
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
        return None

    def finish() -> Stage:
        stage = Stage(name, folder, recipe, made, is_new=True)
        write_card(draft, stage)
        with writing_to(folder):
            (draft / _RECORD).write_bytes(msgspec.json.encode(_Record(FORMAT, recipe, made, _digest(draft))))
            folder.parent.mkdir(exist_ok=True)
            _keep_edits(folder)
            if folder.exists():
                shutil.rmtree(work / "old", ignore_errors=True)
                folder.rename(work / "old")
            draft.rename(folder)
            shutil.rmtree(work.parent)
        return stage

    if record := team.by_first(begin) if by_all else begin():
        return Stage(name, folder, recipe, record.made, is_new=False)
    made = make(draft)
    return team.by_first(finish) if by_all else finish()
