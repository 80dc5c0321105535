"""Reviews: people label a random sample, in a page or in a sheet."""

from __future__ import annotations  # Or `inspect.signature` would look for what is imported only for mypy.

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, overload

from shijin.config import Config
from shijin.errors import InputError, ShijinError
from shijin.files import PathLike, as_path
from shijin.options import ReviewOptions
from shijin.reviewing.desk import Desk, checked_name
from shijin.reviewing.sample import draw
from shijin.reviewing.sheet import check_target, write_sheet
from shijin.runner.raters import new_rater, rubrics_of
from shijin.runner.sheets import REVIEWER
from shijin.store import Store, reading, write_manifest, writing
from shijin.store.sharing import sharing

if TYPE_CHECKING:
    from shijin.reviewing.server import Page


def labelled_run(folder: PathLike) -> Path:
    """Where the labels go: for an audit, into a run of their own."""
    with reading(as_path(folder)) as store:
        return store.folder / "review" if store.is_audit else store.folder


def _copy_from_audit(folder: Path, run: Path, options: ReviewOptions) -> None:
    from shijin.reviewing.audits import copy_sample  # It needs polars, which a run should not wait for.

    with reading(folder) as audit, writing(run) as store, store.transaction():
        copy_sample(audit, store, options)
        draw(store, options | {"add_new": True})


def _update_manifest(store: Store) -> None:
    with suppress(ShijinError):  # The labels are in the database, whatever becomes of its copy.
        write_manifest(store)


@overload
def review(folder: PathLike, to: None = None, **options: Unpack[ReviewOptions]) -> Page: ...
@overload
def review(folder: PathLike, to: PathLike, **options: Unpack[ReviewOptions]) -> Path: ...
def review(folder: PathLike, to: PathLike | None = None, **options: Unpack[ReviewOptions]) -> Page | Path:
    """Have people label a random sample of a run or an audit, blind to the model and the judge.

    Returns at once with the `Page`, which is served at its `url` until its `close`. In a script, call its
    `wait`. With `to`, writes the sample as a sheet for `import_`, and returns its path.
    """
    options = Config(ReviewOptions, options).options
    run, is_arbitration = labelled_run(folder), options.get("arbitrate", False)
    rater = checked_name(options["rater"]) if "rater" in options else ""
    if to is not None:
        if is_arbitration:
            raise InputError("Arbitration is done in the page. Leave out --to.")
        check_target(as_path(to))
    if run != as_path(folder) and not is_arbitration:
        _copy_from_audit(as_path(folder), run, options)
    with ExitStack() as held:
        store = held.enter_context(sharing(run))
        rubrics = new_rater("", REVIEWER, rubrics_of(store, options.get("rubric"))).rubrics
        lang = options.get("lang") or store.facts("analysis").get("lang", "")
        with store.transaction():
            keys = None if is_arbitration else draw(store, options)
            if keys and to is not None:
                write_sheet(store, as_path(to), keys, rubrics, lang or "en")
                return as_path(to)
        desk = Desk(store, rubrics, keys)
        if not len(desk):
            raise InputError(
                f"{run}: nothing to arbitrate. People disagree on no reply under the rubric "
                f"{rubrics['single'].name}."
            )
        if rater:
            desk.progress(rater)  # A name that is taken is refused here, and not only in the page.
        held.callback(_update_manifest, store)
        from shijin.reviewing.server import Page

        return Page(desk, run, held, rater, lang, options.get("port", 0))
