"""What the page asks of the run: a rater's items, one item, and saving a label."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from shijin.errors import InputError
from shijin.records import Rater, Rubric, Source, Verdict
from shijin.reviewing.shown import parts
from shijin.runner.raters import asks_the_same, register_rater
from shijin.runner.sheets import REVIEWER
from shijin.store import Entry, Store
from shijin.store.sampled import Given, entries_at, given_by, given_on, item_id, keys_with_text

ARBITER = Source(human=True, settings={"arbiter": True})
LONGEST_NAME, LONGEST_NOTE = 60, 10_000


class Answer(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A rater's labels for one item, by dimension, which is "" in a rubric that has none."""

    labels: dict[str, str] = {}
    note: str = ""


class Stale(Exception):
    """Another tab, or an import, has changed the answer since the page read it."""


def checked_name(written: str) -> str:
    name = unicodedata.normalize("NFC", written).strip()
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise InputError(f"A rater's name has 1 to {LONGEST_NAME} visible characters.")
    return name


def _answer(given: Sequence[Given]) -> Answer:
    labels = {one.dimension: one.verdict.label for one in given if one.verdict.label is not None}
    return Answer(labels, max((one.verdict.reason for one in given), key=len, default=""))


class Desk:
    """With no `keys`, the items are those on which people disagree, and the rater is an arbiter."""

    def __init__(self, store: Store, rubrics: Mapping[str, Rubric], keys: Sequence[int] | None) -> None:
        self._store, self.rubrics, self.is_arbitration = store, dict(rubrics), keys is None
        self._entries: dict[str, Entry] = {}
        self._votes: dict[int, dict[str, Counter[str]]] = {}
        self._ids = self._find_disputes() if keys is None else self._enter(entries_at(store, keys))

    def __len__(self) -> int:
        return len(self._ids)

    def _enter(self, entries: Sequence[Entry]) -> list[str]:
        found = {item_id(self._store, entry, self.rubrics): entry for entry in entries}
        self._entries |= found
        return list(found)

    def _versions(self, rater: Rater) -> dict[str, str]:
        """By kind of case, where this rater answers the question that the page asks."""
        shared = rater.rubrics.keys() & self.rubrics.keys()
        return {
            kind: rater.rubrics[kind].version
            for kind in shared
            if asks_the_same(rater.rubrics[kind], self.rubrics[kind])
        }

    def _find_disputes(self) -> list[str]:
        people = {
            key: self._versions(rater)
            for key, rater in self._store.raters().items()
            if rater.source.human and not rater.source.settings.get("arbiter")
        }
        given: dict[int, list[Given]] = defaultdict(list)
        for one in given_by(self._store, people):
            if one.verdict.label is not None:
                given[one.key].append(one)
        shared = [key for key, labels in given.items() if len({one.verdict.label for one in labels}) > 1]
        disputed = []
        for entry in entries_at(
            self._store, list({*shared} & {*keys_with_text(self._store)}) if shared else []
        ):
            votes: dict[str, Counter[str]] = defaultdict(Counter)
            for one in given[entry.key]:
                if people[one.rater_key].get(entry.case.kind) == one.rubric_version:
                    votes[one.dimension][str(one.verdict.label)] += 1
            if split := {dimension: counts for dimension, counts in votes.items() if len(counts) > 1}:
                self._votes[entry.key] = split
                disputed.append(entry)
        return sorted(self._enter(disputed))  # The run's own order would give the model away.

    def _rater(self, name: str) -> Rater:
        return Rater(checked_name(name), ARBITER if self.is_arbitration else REVIEWER, self.rubrics)

    def _answers(self, name: str, entries: Sequence[Entry]) -> dict[int, Answer]:
        wanted, versions = self._rater(name), {}
        for key, rater in self._store.raters().items():
            if (rater.name, rater.rubric_name) == (wanted.name, wanted.rubric_name):
                if rater.source != wanted.source:
                    raise InputError(
                        f"The name {wanted.name} is taken by labels of another kind. Choose another, such "
                        f"as “{wanted.name} 2”."
                    )
                versions[key] = self._versions(rater)
        kinds = {entry.key: entry.case.kind for entry in entries}
        given = defaultdict(list)
        for one in given_on(self._store, kinds):
            if versions.get(one.rater_key, {}).get(kinds[one.key]) == one.rubric_version:
                given[one.key].append(one)
        return {key: _answer(given[key]) for key in kinds}

    def _asked(self, entry: Entry) -> list[str]:
        dimensions = list(self.rubrics[entry.case.kind].dimensions) or [""]
        return [one for one in dimensions if not self.is_arbitration or one in self._votes[entry.key]]

    def _entry(self, item: str) -> Entry:
        entry = self._entries.get(item)
        if entry is None or item_id(self._store, entry, self.rubrics) != item:
            raise InputError("This item is no longer in the run. Start `shijin review` again.")
        return entry

    def progress(self, name: str) -> list[tuple[str, bool]]:
        """Each item's id, and whether this rater has finished it."""
        if self.is_arbitration:
            self._ids = self._find_disputes()
        entries = [self._entries[item] for item in self._ids]
        answers = self._answers(name, entries)
        return [
            (item, answers[entry.key].labels.keys() >= set(self._asked(entry)))
            for item, entry in zip(self._ids, entries, strict=True)
        ]

    def item(self, name: str, item: str) -> dict[str, Any]:
        entry = self._entry(item)
        transcript, rubric = self._store.transcript(entry), self.rubrics[entry.case.kind]
        votes = self._votes.get(entry.key, {})
        return {
            "id": item,
            "kind": entry.case.kind,
            "parts": [part._asdict() for part in parts(transcript, rubric)],
            "asked": self._asked(entry),
            # Sorted, since the order in which they were stored is that of the raters.
            "votes": {dimension: dict(sorted(counts.items())) for dimension, counts in votes.items()},
            "answer": self._answers(name, [entry])[entry.key],
        }

    def save(self, name: str, item: str, seen: Answer, answer: Answer) -> None:
        """`seen` is what the page took to be stored. If it is not, nothing is written."""
        with self._store.transaction():
            entry = self._entry(item)
            rubric = self.rubrics[entry.case.kind]
            if not answer.labels.keys() <= {*self._asked(entry), *seen.labels} or not (
                set(answer.labels.values()) <= rubric.labels.keys()
            ):
                raise InputError(f"That is not a label of the rubric {rubric.name}.")
            if len(answer.note) > max(LONGEST_NOTE, len(seen.note)):
                raise InputError(f"A note has at most {LONGEST_NOTE:,} characters.")
            if self._answers(name, [entry])[entry.key] != seen:
                raise Stale
            key, rater = register_rater(self._store, self._rater(name))
            version = rater.rubrics[entry.case.kind].version
            for dimension in self._asked(entry):
                label = answer.labels.get(dimension)
                if (label, answer.note) != (seen.labels.get(dimension), seen.note):
                    verdict = Verdict(label, answer.note, "import")
                    self._store.save_verdict(entry.key, key, version, verdict, dimension)
