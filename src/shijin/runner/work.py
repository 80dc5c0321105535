"""What a run still lacks."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from shijin.detectors.spec import DetectorSpec
from shijin.judges import verdict_by_rule
from shijin.models import ModelSpec
from shijin.records import UNFINISHED, Case, Rater, Transcript, Verdict
from shijin.store import Entry, Store


class Plan(Struct, frozen=True):
    """The calls that a command would make, if no dialogue ended early and nothing was tried again."""

    model_calls: dict[str, int]
    judge_calls: int

    @property
    def total(self) -> int:
        return sum(self.model_calls.values()) + self.judge_calls


class Work(NamedTuple):
    specs: Sequence[ModelSpec]
    to_ask: dict[str, list[Entry]]
    judge: ModelSpec | DetectorSpec | None
    rater_key: int
    rater: Rater
    to_judge: list[Entry]

    def count_to_judge(self) -> int:
        return len(self.to_judge) + sum(
            e.case.kind in self.rater.rubrics for es in self.to_ask.values() for e in es
        )

    def plan(self, store: Store) -> Plan:
        calls = {
            model: sum(len(entry.case.turns) - len(resumable(store, entry).replies) for entry in entries)
            for model, entries in self.to_ask.items()
        }
        rubrics = self.rater.rubrics if self.judge else {}
        if isinstance(self.judge, DetectorSpec):
            kinds = () if self.judge.is_in_process else rubrics.keys() - {"control"}
            rubrics = {kind: rubrics[kind] for kind in kinds}
        unasked = sum(e.case.kind in rubrics for entries in self.to_ask.values() for e in entries)
        stored = sum(
            e.case.kind in rubrics and not verdict_by_rule(store.transcript(e), rubrics[e.case.kind])
            for e in self.to_judge
        )
        return Plan(calls, unasked + stored)


def resumable(store: Store, entry: Entry) -> Transcript:
    """The transcript up to the turn that has to be asked next."""
    stored = store.transcript(entry).replies if len(entry.case.turns) > 1 else ()
    return Transcript(entry.case, entry.model, entry.repeat, tuple(r for r in stored if r.status != "error"))


def is_settled(verdict: Verdict | None) -> bool:
    """A rule that gives no label would give none next time either."""
    return verdict is not None and (verdict.label is not None or verdict.tier == "rule")


def find_work(
    store: Store,
    rater: tuple[int, Rater],
    judge: ModelSpec | DetectorSpec | None,
    specs: Sequence[ModelSpec] = (),
    cases: Sequence[Case] | None = None,
    repeats: int = 1,
) -> Work:
    """With `cases`, only their transcripts by the given models. Without, all that there is to judge."""
    to_ask: dict[str, list[Entry]] = {spec.name: [] for spec in specs}
    entries = store.entries()
    if cases is not None:
        ids = {case.id for case in cases}
        entries = [e for e in entries if e.model in to_ask and e.case.id in ids and e.repeat < repeats]
    # What has failed before goes last, so that it cannot keep the rest from being tried.
    for status in UNFINISHED:
        for entry in entries:
            if entry.status == status and entry.model in to_ask:
                to_ask[entry.model].append(entry)
    verdicts = store.verdicts(*rater, entries)
    to_judge = [
        entry
        for entry in entries
        if entry.status not in (*UNFINISHED, "no_text")
        and entry.case.kind in rater[1].rubrics
        and not is_settled(verdicts.get(entry.key))
    ]
    to_judge.sort(key=lambda entry: entry.key in verdicts)
    return Work(specs, to_ask, judge, *rater, to_judge)
