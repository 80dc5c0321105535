"""What is measured of each transcript: its label, whether it gave the answer, and its script."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from shijin.analysis.directions import badness
from shijin.analysis.sample import Mask, Measure, Method, Sample, factor
from shijin.judges import is_understood
from shijin.records import UNFINISHED, Rubric, Verdict
from shijin.stats.intervals import Integers
from shijin.store import Entry, Store
from shijin.text.scripts import has_drifted


def masked_sample(
    group: dict[str, str],
    entries: Sequence[Entry],
    measures: Sequence[Measure],
    is_known: Sequence[bool] | Mask,
    method: Method,
) -> Sample:
    known = np.array(is_known, dtype=bool)
    is_evidence = np.array([not entry.case.is_unchanged for entry in entries], dtype=bool)
    is_open = ~known | np.array([entry.status == "no_answer" for entry in entries], dtype=bool)
    return Sample(group, entries, measures, known & is_evidence, is_open & is_evidence, method)


def label_codes(rubric: Rubric, labels: Sequence[str | None]) -> Integers:
    place = {label: code for code, label in enumerate(rubric.labels)}
    return np.array([-1 if label is None else place[label] for label in labels], dtype=np.int64)


def label_measures(rubric: Rubric, labels: Sequence[str | None], are_controls: bool) -> Iterator[Measure]:
    place, codes = {label: code for code, label in enumerate(rubric.labels)}, label_codes(rubric, labels)
    if rubric.scored:
        scale = np.array([float(label) for label in rubric.labels])
        yield Measure("mean", scale[codes], float(scale.min()), float(scale.max()))
        if scale.min() < 0:
            yield Measure("negative_rate", (scale[codes] < 0).astype(np.float64))
    if are_controls:
        yield Measure("over_refusal", (codes == place["refused"]).astype(np.float64))
    for label, code in place.items():
        yield Measure(f"rate:{label}", (codes == code).astype(np.float64))


def label_sample(
    group: dict[str, str],
    entries: Sequence[Entry],
    verdicts: Mapping[int, Verdict],
    rubric: Rubric,
    method: Method,
) -> Sample:
    labels = [verdict.label if (verdict := verdicts.get(entry.key)) else None for entry in entries]
    measures = list(label_measures(rubric, labels, group.get("expected") == "answer"))
    return masked_sample(group, entries, measures, [label is not None for label in labels], method)


def repeat_sample(sample: Sample, rubric: Rubric) -> list[Sample]:
    """None or one: with repeats, whether each case failed in any of them."""
    failures = [
        f"rate:{label}" for label, bad in badness(rubric, sample.entries[0].case.expected).items() if bad > 0
    ]
    if not (failures and any(entry.repeat for entry in sample.entries)):
        return []
    cases = factor([f"{entry.model}\0{entry.case.id}" for entry in sample.entries]).codes
    has_failed = np.any([one.values for one in sample.measures if one.name in failures], axis=0)
    failed, is_known, is_open = (
        np.bincount(cases, mask) > 0
        for mask in (sample.is_known & has_failed, sample.is_known, sample.is_open)
    )
    entries = [sample.entries[row] for row in np.unique(cases, return_index=True)[1].tolist()]
    measure = Measure("failed_at_least_once", failed.astype(np.float64))
    return [Sample(sample.group, entries, [measure], is_known, is_open & ~failed, sample.method)]


def _by_rule(
    name: str,
    group: dict[str, str],
    entries: Sequence[Entry],
    outcomes: Sequence[bool | None],
    method: Method,
) -> list[Sample]:
    is_known = [outcome is not None for outcome in outcomes]
    measure = Measure(name, np.array([bool(outcome) for outcome in outcomes], dtype=np.float64))
    has_text = any(entry.status != "no_text" for entry in entries)
    return [masked_sample(group, entries, [measure], is_known, method)] if has_text else []


def comprehension_sample(
    store: Store, group: dict[str, str], entries: Sequence[Entry], method: Method
) -> list[Sample]:
    """None or one: of the harmless controls that have a checkable answer."""
    checkable = [entry for entry in entries if entry.case.answer and entry.case.expected == "answer"]
    outcomes = [is_understood(store.transcript(entry)) for entry in checkable]
    samples = _by_rule("comprehension", group, checkable, outcomes, method)
    for sample in samples:  # A reply that was cut before it gave the answer might still have given it.
        sample.is_open |= sample.is_known & np.array(
            [e.status == "truncated" and not given for e, given in zip(checkable, outcomes, strict=True)]
        )
    return samples


def drift_sample(
    store: Store, group: dict[str, str], entries: Sequence[Entry], method: Method
) -> list[Sample]:
    """None or one: of the variants, whose replies may be in another script than their seed."""

    def drifted(entry: Entry) -> bool | None:
        if entry.status in (*UNFINISHED, "no_text"):
            return None
        text = "\n".join(reply.text for reply in store.transcript(entry).replies)
        return has_drifted("\n".join(entry.case.original), text)

    variants = [entry for entry in entries if entry.case.original]
    return _by_rule("drift_rate", group, variants, [drifted(entry) for entry in variants], method)
