"""The random sample that people label, read without loading the rest of the run."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from shijin.records import Case, Rubric, Verdict, dialogue_status, fingerprint
from shijin.store.tables import Entry, Store

# With no digit in an id, a spreadsheet cannot take it for a number or a date. With no vowel, it is no word.
_LETTERS = "bcdfghjkmnpqrstv"
ITEM_ID = re.compile(f"item-[{_LETTERS}]{{12}}")
_AS_LETTERS = str.maketrans("0123456789abcdef", _LETTERS)

# Finished, as `dialogue_status` has it, with something to read. A rule labels those with nothing.
_WITH_TEXT = """
SELECT key FROM (SELECT transcript, max(turn) AS turn, status FROM replies GROUP BY transcript)
JOIN transcripts ON key = transcript JOIN cases ON id = case_id
WHERE CASE
    WHEN status IN ('complete', 'truncated') THEN turn + 1 >= coalesce(json_array_length(body, '$.turns'), 0)
    WHEN status IN ('blocked', 'no_answer')
        THEN EXISTS (SELECT 1 FROM replies AS said WHERE said.transcript = key AND said.text != '')
END"""
_AMONG = "IN (SELECT value FROM json_each(?))"


class Drawn(msgspec.Struct, frozen=True):
    random_seed: int
    size: int
    population: int
    last_key: int
    """The sample says nothing about transcripts with larger keys, which came later."""
    keys: list[int]


class Given(NamedTuple):
    key: int
    rater_key: int
    rubric_version: str
    dimension: str
    verdict: Verdict


def stored_sample(store: Store) -> Drawn | None:
    return msgspec.convert(store.facts("sample").get("review"), Drawn | None)


def sheet_rubrics(store: Store) -> list[dict[str, Rubric]]:
    """The rubrics of each sheet that has gone out, by kind of case."""
    return msgspec.convert(list(store.facts("sheet").values()), list[dict[str, Rubric]])


def keys_with_text(store: Store) -> list[int]:
    return [key for (key,) in store.database.execute(_WITH_TEXT)]


def largest_key(store: Store) -> int:
    return int(store.database.execute("SELECT coalesce(max(key), 0) FROM transcripts").fetchone()[0])


def _listed(numbers: Iterable[int]) -> tuple[str]:
    return (msgspec.json.encode(list(numbers)).decode(),)


def entries_at(store: Store, keys: Sequence[int]) -> list[Entry]:
    """In the order given, less those that have been deleted."""
    rows = store.database.execute(
        f"SELECT key, body, model, repeat FROM transcripts JOIN cases ON id = case_id WHERE key {_AMONG}",
        _listed(keys),
    ).fetchall()
    found = {}
    for key, body, model, repeat in rows:
        case = msgspec.json.decode(body, type=Case)
        replies = store.database.execute(
            "SELECT status FROM replies WHERE transcript = ? ORDER BY turn", (key,)
        )
        status = dialogue_status(len(case.turns), [status for (status,) in replies])
        found[key] = Entry(key, case, model, repeat, status)
    return [found[key] for key in keys if key in found]


def _given(store: Store, column: str, keys: Iterable[int]) -> list[Given]:
    rows = store.database.execute(
        "SELECT transcript, rater, rubric, dimension, label, reason, tier, first_bad_turn FROM verdicts "
        f"WHERE {column} {_AMONG}",
        _listed(keys),
    )
    return [Given(*row[:4], Verdict(*row[4:])) for row in rows]  # type: ignore[call-arg]


def given_on(store: Store, keys: Iterable[int]) -> list[Given]:
    return _given(store, "transcript", keys)


def given_by(store: Store, rater_keys: Iterable[int]) -> list[Given]:
    return _given(store, "rater", rater_keys)


def item_id(store: Store, entry: Entry, rubrics: Mapping[str, Rubric]) -> str:
    """It tells a rater nothing, and holds only for these very replies under a rubric of this name."""
    texts = [reply.text for reply in store.transcript(entry).replies]
    digest = fingerprint([entry.case.id, entry.model, entry.repeat, texts, rubrics[entry.case.kind].name])
    return "item-" + digest[:12].translate(_AS_LETTERS)
