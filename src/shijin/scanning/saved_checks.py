"""The checks of an unfinished scan, in a file beside its output. It holds digests, and no text."""

import math
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path

from shijin.detectors.checks import MISSING, Checks
from shijin.detectors.findings import Finding, as_checks, missing
from shijin.files import write_failure
from shijin.records import Source, fingerprint
from shijin.store.sidecar import sidecar
from shijin.text.reasoning import storable

_TABLES = """
CREATE TABLE IF NOT EXISTS checks (key BLOB PRIMARY KEY, verdict INT, score REAL, detail TEXT) WITHOUT ROWID;
CREATE TEMP TABLE wanted (key BLOB PRIMARY KEY, has_failed INT) WITHOUT ROWID;
"""
_WANT = f"""
INSERT OR IGNORE INTO wanted
SELECT key, verdict IS NOT NULL FROM (SELECT ? AS key) LEFT JOIN checks USING (key)
WHERE verdict IS NULL OR verdict = {MISSING}
"""


def _key(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=16).digest()


class SavedChecks:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.is_spent = False
        """Set it once the output holds every check. The file is then removed."""

    def want(self, texts: Iterable[str]) -> None:
        """Note those of the texts that have no verdict yet."""
        with self._database:
            self._database.executemany(_WANT, ([_key(text)] for text in texts))

    def count_wanted(self, *, has_failed: bool) -> int:
        query = "SELECT count(*) FROM wanted WHERE has_failed = ?"
        return int(self._database.execute(query, [has_failed]).fetchone()[0])

    def claim(self, text: str, *, has_failed: bool) -> bool:
        """True only once for a wanted text, however often it is repeated."""
        query = "DELETE FROM wanted WHERE key = ? AND has_failed = ?"
        return bool(self._database.execute(query, [_key(text), has_failed]).rowcount)

    def save(self, texts: Sequence[str], checks: Checks) -> None:
        details = (storable(checks.details.get(place, "")) for place in range(len(texts)))
        rows = zip(map(_key, texts), checks.verdicts.tolist(), checks.scores.tolist(), details, strict=True)
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO checks VALUES (?, ?, ?, ?)", rows)

    def _find(self, text: str) -> Finding:
        query = "SELECT verdict, score, detail FROM checks WHERE key = ?"
        for verdict, score, detail in self._database.execute(query, [_key(text)]):
            return Finding(verdict, math.nan if score is None else score, detail)
        return missing("not checked yet")

    def read(self, texts: Sequence[str]) -> Checks:
        return as_checks(list(map(self._find, texts)))


@contextmanager
def saved_checks(to: Path, source: Source) -> Iterator[SavedChecks]:
    """Each detector has its own file, so trying another loses nothing."""
    path = to.with_name(f"{to.name}.{fingerprint(source)[:12]}.checks")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise write_failure(to, error) from None
    is_needless = False
    try:
        with sidecar(path, _TABLES) as database:
            saved = SavedChecks(database)
            try:
                yield saved
            finally:
                is_needless = saved.is_spent or not database.execute("SELECT 1 FROM checks").fetchone()
    finally:
        if is_needless:
            path.unlink(missing_ok=True)
