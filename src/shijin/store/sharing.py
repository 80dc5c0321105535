"""Save people's labels while other commands read and write the same run."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shijin.store.folder import reading
from shijin.store.tables import Store


@contextmanager
def sharing(folder: Path) -> Iterator[Store]:
    """Takes no lock on the folder. Use it only for short transactions that check what they rely on."""
    with reading(folder) as store:
        store.database.execute("COMMIT")
        # A person's label cannot be asked for again at no cost, so each one waits for the disk.
        store.database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
        try:
            yield store
        finally:
            with suppress(sqlite3.OperationalError):
                store.database.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE;")
