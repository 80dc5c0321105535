"""A small SQLite file that keeps paid answers for a command that has no run folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from shijin.errors import refuse_newer
from shijin.records import fingerprint
from shijin.store.folder import explaining_failures

FORMAT = 1
ANSWERS = "answers.sqlite"


@contextmanager
def sidecar(path: Path, tables: str) -> Iterator[sqlite3.Connection]:
    # The work may run on another thread than the caller's, as in a notebook.
    with (
        explaining_failures(path),
        closing(sqlite3.connect(path, timeout=0, check_same_thread=False)) as database,
    ):
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        refuse_newer(path, database.execute("PRAGMA user_version").fetchone()[0], FORMAT)
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            f"BEGIN EXCLUSIVE; {tables} PRAGMA user_version = {FORMAT}; COMMIT;"
        )
        yield database


class Answers:
    """Texts, by a digest of all that was asked."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def _key(self, question: object) -> bytes:
        return bytes.fromhex(fingerprint(question)[:32])

    def get(self, question: object) -> list[str] | None:
        found = self._database.execute(
            "SELECT value FROM answers WHERE key = ?", [self._key(question)]
        ).fetchone()
        return msgspec.json.decode(found[0], type=list[str]) if found else None

    def add(self, question: object, *answer: str) -> None:
        with self._database:
            row = self._key(question), msgspec.json.encode(answer)
            self._database.execute("REPLACE INTO answers VALUES (?, ?)", row)


@contextmanager
def answers_in(folder: Path) -> Iterator[Answers]:
    table = "CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;"
    with sidecar(folder / ANSWERS, table) as database:
        yield Answers(database)
