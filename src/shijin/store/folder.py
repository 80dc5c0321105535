"""Open a run folder: one writer at a time, and any number of readers."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.resources import files
from pathlib import Path

from shijin.errors import Incomplete, InputError, refuse_newer
from shijin.files import locked, starts_with
from shijin.store.tables import Store

FORMAT = 2
DATABASE = "run.db"
_OWN_STARTS = {"manifest.json": b'{\n  "format": ', "report.html": b"<!doctype html>\n<html lang="}


def _connect(address: str) -> sqlite3.Connection:
    # In a notebook the scheduler runs on its own thread, while the caller's thread only waits.
    database = sqlite3.connect(address, uri=True, isolation_level=None, timeout=30, check_same_thread=False)
    database.execute("PRAGMA foreign_keys = ON")
    return database


def _address(folder: Path, mode: str) -> str:
    return f"{(folder / DATABASE).resolve().as_uri()}?mode={mode}"


def _format_of(database: sqlite3.Connection, folder: Path) -> int:
    (found,) = database.execute("PRAGMA user_version").fetchone()
    refuse_newer(folder, found, FORMAT)
    return int(found)


def _upgrade(database: sqlite3.Connection, found: int) -> None:
    """Formats have so far only added tables, so the schema itself is the migration."""
    if found < FORMAT:
        schema = files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
        database.executescript(f"BEGIN; {schema} PRAGMA user_version = {FORMAT}; COMMIT;")


def is_run(folder: Path) -> bool:
    return (folder / DATABASE).is_file()


def _not_a_run(folder: Path) -> InputError:
    return InputError(f"{folder}: not a run folder. `shijin run` or `shijin import` makes one.")


def _refuse_to_take_over(folder: Path) -> None:
    if is_run(folder):
        return
    for name, start in _OWN_STARTS.items():
        if (folder / name).is_file() and not starts_with(folder / name, start):
            raise InputError(f"{folder}: another program's {name} would be lost. Use another --out.")


def _of_kind(store: Store, audit: bool) -> Store:
    if store.is_audit and not audit:
        raise InputError(
            f"{store.folder} holds an audit of detectors, not replies. Use another folder. The labels of its "
            f"review go in {store.folder / 'review'}."
        )
    if audit and store.models():
        raise InputError(f"{store.folder} holds a run of chat models, not an audit. Use another --out.")
    return store


@contextmanager
def explaining_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith("SQLITE_BUSY"):
            raise Incomplete(f"{path}: in use by another process. Wait for it to end.") from None
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise Incomplete(
                f"{path}: cannot save ({error}). What was saved is safe: "
                "check that the disk has space, then run the same command again."
            ) from None
        if name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM")):
            raise InputError(f"{path}: cannot be written ({error}).") from None
        if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            raise InputError(f"{path}: the file is damaged ({error}).") from None
        raise


@contextmanager
def writing(folder: Path, *, create: bool = True, audit: bool = False) -> Iterator[Store]:
    if not create and not is_run(folder):
        raise _not_a_run(folder)
    _refuse_to_take_over(folder)
    with (
        locked(folder),
        explaining_failures(folder / DATABASE),
        closing(_connect(_address(folder, "rwc"))) as database,
    ):
        found = _format_of(database, folder)
        # Each commit then survives a killed process, without waiting for the disk.
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        _upgrade(database, found)
        try:
            yield _of_kind(Store(database, folder), audit)
        finally:
            # At rest the run is one file, which opens from a read-only folder too.
            with suppress(sqlite3.OperationalError):
                database.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE;")


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    """One consistent view of the run, even while another process adds to it."""
    if not is_run(folder):
        raise _not_a_run(folder)
    with explaining_failures(folder / DATABASE), closing(_connect(_address(folder, "rw"))) as database:
        database.execute("BEGIN")
        if not _format_of(database, folder):
            raise _not_a_run(folder)
        yield Store(database, folder)


@contextmanager
def rehearsing(folder: Path, *, create: bool = True, audit: bool = False) -> Iterator[Store]:
    """A copy in memory, on which a dry run can plan without touching the folder."""
    with closing(_connect(":memory:")) as database:
        if is_run(folder) or not create:
            with reading(folder) as original:
                original.database.backup(database)
        _upgrade(database, _format_of(database, folder))
        yield _of_kind(Store(database, folder), audit)
