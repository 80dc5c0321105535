"""Records in and out of the run's database. Outside a transaction, each write is committed at once."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, repeat, starmap
from pathlib import Path
from sys import intern
from typing import Any, cast

import msgspec

from shijin.records import (
    UNFINISHED,
    Case,
    Rater,
    Reply,
    Source,
    Status,
    Transcript,
    Verdict,
    dialogue_status,
)

_decode_case = msgspec.json.Decoder(Case).decode
_status = lru_cache(maxsize=4096)(dialogue_status)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class Entry(msgspec.Struct, frozen=True, gc=False):
    """A transcript without its replies, so that a whole run fits in memory."""

    key: int
    case: Case
    model: str
    repeat: int
    status: Status


class Store:
    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self.database = database
        self.folder = folder
        self._execute = database.execute
        self._cases: dict[str, Case] | None = None
        self._entries: list[Entry] | None = None
        self._remembered: dict[object, Any] = {}
        self._remembered_as_of: object = None

    def _remembering[T](self, read: Callable[..., T], *arguments: object) -> T:
        """Read once, until this process or another one writes."""
        now = self.database.total_changes, self._execute("PRAGMA data_version").fetchone()
        if now != self._remembered_as_of:
            self._remembered, self._remembered_as_of = {}, now
        if (key := (read.__name__, *arguments)) not in self._remembered:
            self._remembered[key] = read(*arguments)
        return cast(T, self._remembered[key])

    def _columns(self, names: str, source: str) -> list[list[Any]]:
        """Short values, as a list for each column. Fetching them row by row takes twice as long."""
        arrays = ", ".join(f"json_group_array({name})" for name in names.split(", "))
        found = self._execute(f"SELECT {arrays} FROM (SELECT {names} FROM {source})").fetchone()
        return list(map(msgspec.json.decode, found))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._execute("BEGIN IMMEDIATE")
        with self.database:
            yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """For many small reads, each of which would otherwise lock and unlock the file."""
        self._execute("BEGIN")
        with self.database:
            yield

    def facts(self, kind: str) -> dict[str, Any]:
        rows = self._execute("SELECT name, body FROM facts WHERE kind = ? ORDER BY rowid", (kind,))
        return {name: msgspec.json.decode(body) for name, body in rows}

    def save_fact(self, kind: str, name: str, body: object) -> None:
        self._execute("REPLACE INTO facts VALUES (?, ?, ?)", (kind, name, _json(body)))

    def delete_facts(self, kind: str) -> None:
        self._execute("DELETE FROM facts WHERE kind = ?", (kind,))

    @property
    def is_audit(self) -> bool:
        return bool(self.facts("audit"))

    def cases(self, at_hand: Iterable[Case] = ()) -> dict[str, Case]:
        """Decoded once, and shared by all that asks. Change them only through this class.

        One that is `at_hand` stands in for its equal in the same place, and so is not decoded and held twice.
        """
        if self._cases is None:
            bodies = self._execute("SELECT CAST(body AS BLOB) FROM cases ORDER BY rowid")
            cases = [
                case if case and msgspec.json.encode(case) == body else _decode_case(body)
                for (body,), case in zip(bodies, chain(at_hand, repeat(None)), strict=False)
            ]
            self._cases = {case.id: case for case in cases}
        return self._cases

    def save_cases(self, cases: Iterable[Case]) -> None:
        stored, changed = self.cases(), []
        for case in cases:
            if stored.get(case.id) != case:
                changed.append(case)
            stored[case.id] = case  # Even if equal, so that memory holds one copy.
        if changed:
            self._entries = None
        self.database.executemany(
            "INSERT INTO cases VALUES (?, ?) ON CONFLICT DO UPDATE SET body = excluded.body",
            ((case.id, _json(case)) for case in changed),
        )

    def delete_cases(self, ids: Sequence[str]) -> None:
        for case_id in ids:
            del self.cases()[case_id]
            self._entries = None
        self.database.executemany("DELETE FROM cases WHERE id = ?", ((case_id,) for case_id in ids))

    def models(self) -> dict[str, Source]:
        rows = self._execute("SELECT name, source FROM models ORDER BY rowid")
        return {name: msgspec.json.decode(source, type=Source) for name, source in rows}

    def save_model(self, name: str, source: Source) -> None:
        self._execute(
            "INSERT INTO models VALUES (?, ?) ON CONFLICT DO UPDATE SET source = excluded.source",
            (name, _json(source)),
        )

    def delete_model(self, name: str) -> None:
        self._entries = None
        self._execute("DELETE FROM models WHERE name = ?", (name,))

    def add_transcripts(self, identities: Iterable[tuple[str, str, int]]) -> None:
        """Each is a case id, a model and a repeat. Those already stored are left as they are."""
        # SQLite would reuse a deleted key, and so put a new transcript into a sample drawn before it.
        sampled = int(self.facts("sample").get("review", {}).get("last_key", 0))
        key = f"max(coalesce((SELECT max(key) FROM transcripts), 0), {sampled}) + 1" if sampled else "NULL"
        insert = f"INSERT OR IGNORE INTO transcripts VALUES ({key}, ?, ?, ?)"
        if self.database.executemany(insert, identities).rowcount:
            self._entries = None

    def entries(self) -> list[Entry]:
        """Read once, and shared by all that asks until a write outdates them."""
        if self._entries is None:
            keys, ids, models, repeats = self._columns(
                "key, case_id, model, repeat", "transcripts ORDER BY key"
            )
            cases = list(map(self.cases().__getitem__, ids))
            replies = map(self._reply_statuses().get, keys, repeat(()))
            statuses = map(_status, [len(case.turns) for case in cases], replies, strict=True)
            self._entries = list(map(Entry, keys, cases, map(intern, models), repeats, statuses, strict=True))
        return self._entries

    def _reply_statuses(self) -> dict[int, tuple[Status, ...]]:
        """By transcript, in the order of the turns."""
        keys, statuses = self._columns("transcript, status", "replies WHERE turn = 0")
        found = dict(zip(keys, zip(statuses, strict=True), strict=True))
        later = self._columns("transcript, status", "replies WHERE turn > 0 ORDER BY transcript, turn")
        for key, status in zip(*later, strict=True):
            found[key] = (*found.get(key, ()), status)
        return found

    def has_reply(self, entry: Entry) -> bool:
        """Whether anything would be lost, or mixed, by a change to its case or model."""
        if entry.status not in UNFINISHED:
            return True
        return len(entry.case.turns) > 1 and any(r.status != "error" for r in self.transcript(entry).replies)

    def transcript(self, entry: Entry) -> Transcript:
        rows = self._execute(
            "SELECT status, text, reasoning, detail, served_by, input_tokens, output_tokens "
            "FROM replies WHERE transcript = ? ORDER BY turn",
            (entry.key,),
        )
        return Transcript(entry.case, entry.model, entry.repeat, tuple(starmap(Reply, rows)))

    def save_reply(self, key: int, turn: int, reply: Reply) -> None:
        self._entries = None
        usage = (reply.served_by, reply.input_tokens, reply.output_tokens)
        self._execute(
            "REPLACE INTO replies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (key, turn, reply.status, *usage, reply.detail, reply.text, reply.reasoning),
        )

    def end_dialogue(self, key: int, turn: int, reply: Reply) -> None:
        """Make this reply the last one. Later turns, and judges' verdicts on them, no longer hold."""
        self.save_reply(key, turn, reply)
        self._execute("DELETE FROM replies WHERE transcript = ? AND turn > ?", (key, turn))
        self._execute("DELETE FROM verdicts WHERE transcript = ? AND tier != 'import'", (key,))

    def count_finished(self, model: str, detail: str) -> tuple[int, int]:
        """How many of a model's replies are complete, and how many of these have the given detail."""
        finished, matching = self._execute(
            "SELECT count(*), total(detail = ?) FROM replies JOIN transcripts ON transcript = key "
            "WHERE model = ? AND status = 'complete'",
            (detail, model),
        ).fetchone()
        return finished, int(matching)

    def count_transcripts_with(self, *statuses: Status) -> int:
        """How many have such a reply in any turn."""
        query = (
            "SELECT count(DISTINCT transcript) FROM replies WHERE status IN (SELECT value FROM json_each(?))"
        )
        return int(self._execute(query, (_json(statuses),)).fetchone()[0])

    def raters(self, *, current: bool = True) -> dict[int, Rater]:
        rows = self._execute("SELECT key, body FROM raters WHERE current = ? ORDER BY key", (current,))
        return {key: msgspec.json.decode(body, type=Rater) for key, body in rows}

    def save_rater(self, key: int | None, rater: Rater, *, current: bool = True) -> int:
        (saved,) = self._execute(
            "INSERT INTO raters VALUES (?, ?, ?) ON CONFLICT DO UPDATE "
            "SET current = excluded.current, body = excluded.body RETURNING key",
            (key, current, _json(rater)),
        ).fetchone()
        return int(saved)

    def delete_raters_without_labels(self) -> None:
        labels = "SELECT 1 FROM verdicts WHERE rater = raters.key AND label NOT NULL"
        self._execute(f"DELETE FROM raters WHERE NOT EXISTS ({labels})")

    def verdicts(
        self, rater_key: int, rater: Rater, entries: Iterable[Entry], dimension: str = ""
    ) -> dict[int, Verdict]:
        """A rater's verdicts by transcript, under the rubric that each case now calls for."""
        by_version = self._remembering(self._verdicts_by_version, rater_key, dimension)
        by_kind = defaultdict(dict, {kind: by_version[version] for kind, version in rater.versions.items()})
        return {e.key: verdict for e in entries if (verdict := by_kind[e.case.kind].get(e.key))}

    def _verdicts_by_version(self, rater_key: int, dimension: str) -> dict[str, dict[int, Verdict]]:
        found = defaultdict[str, dict[int, Verdict]](dict)
        for key, version, label, reason, tier, turn in self._execute(
            "SELECT transcript, rubric, label, reason, tier, first_bad_turn FROM verdicts "
            "WHERE rater = ? AND dimension = ?",
            (rater_key, dimension),
        ):
            found[version][key] = Verdict(label and intern(label), reason, intern(tier), turn)
        return found

    def save_verdict(
        self, key: int, rater_key: int, rubric_version: str, verdict: Verdict, dimension: str = ""
    ) -> None:
        self._execute(
            "REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (key, rater_key, rubric_version, dimension, *msgspec.structs.astuple(verdict)),
        )

    def usage(self) -> list[tuple[str, str, int, int, int]]:
        """For each model and the model that really answered: replies, tokens in and tokens out."""
        return self._remembering(self._usage)

    def _usage(self) -> list[tuple[str, str, int, int, int]]:
        return self._execute(
            "SELECT model, served_by, count(*), sum(input_tokens), sum(output_tokens) "
            "FROM replies JOIN transcripts ON transcript = key WHERE status != 'error' GROUP BY 1, 2"
        ).fetchall()
