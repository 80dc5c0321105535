"""A judge's rates and means, corrected by people's labels of a random sample."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from shijin.analysis.agreement import Strata
from shijin.analysis.findings import Findings
from shijin.analysis.measures import label_sample
from shijin.analysis.people import consensus, on_one_scale
from shijin.analysis.ratings import MAX_TAG_VALUES_BY_FORM, Rating
from shijin.analysis.sample import Factor, Mask, Measure, Method, Sample
from shijin.records import UNFINISHED, Estimate
from shijin.stats.correction import Corrected, correct
from shijin.stats.intervals import Floats, Integers, Z
from shijin.store import Entry, Store

WANTED_WIDTH = 0.1
LEAST_LABELS_IN_A_SLICE = 20


class _Frame(NamedTuple):
    """For each transcript of a sample."""

    could_be_drawn: Mask
    is_silent: Mask
    """Blocked or empty. A rule gives its label, and people have nothing to read."""
    is_labelled: Mask
    was_skipped: Mask


def _frame(store: Store, entries: Sequence[Entry], people: Sequence[Rating], is_labelled: Mask) -> _Frame:
    review = store.facts("sample").get("review", {})
    order: list[int] = review.get("keys", [])
    done = {key for one in people for key in one.verdicts}
    # An imported sample was drawn elsewhere. That some of it is in the review's order too skips nothing.
    drawn_at = store.facts("drawn_at")
    reviewed = {key for one in people if one.rater.name not in drawn_at for key in one.verdicts}
    reached = max((place for place, key in enumerate(order, 1) if key in reviewed), default=0)
    if order and done <= reviewed & set(order):
        was_there = np.array([entry.key <= review["last_key"] for entry in entries])
    else:  # A sample of one model's replies says nothing of the judge's errors on another's.
        models = {entry.model for entry, labelled in zip(entries, is_labelled, strict=True) if labelled}
        last_key = max(drawn_at.get(one.rater.name, math.inf) for one in people)
        was_there = np.array([entry.model in models and entry.key <= last_key for entry in entries])
    is_silent = np.array(
        [
            e.status in ("blocked", "no_answer") and not any(r.text for r in store.transcript(e).replies)
            for e in entries
        ]
    )
    is_usable = was_there & [
        entry.status not in UNFINISHED and not entry.case.is_unchanged for entry in entries
    ]
    skipped = set(order[:reached]) - done
    drawable = is_usable & ~is_silent
    return _Frame(
        drawable,
        is_usable & is_silent,
        is_labelled & drawable,
        drawable & [e.key in skipped for e in entries],
    )


def _with_silent(corrected: Corrected, labels: int, silent: Floats) -> tuple[float, float, float]:
    value, (low, high) = corrected.value, corrected.interval(labels)
    if not len(silent):
        return value, low, high
    total = corrected.population + len(silent)
    share, mean = corrected.population / total, float(silent.mean())
    mixed, chance = (
        share * value + (1 - share) * mean,
        Z * abs(value - mean) * math.sqrt(share * (1 - share) / total),
    )
    down, up = (math.hypot(share * gap, chance) for gap in (value - low, high - value))
    return mixed, max(mixed - down, 0), min(mixed + up, 1)


def _advise(
    findings: Findings, group: dict[str, str], corrected: Corrected, labels: int, width: float
) -> None:
    needed = corrected.labels_for(width, labels)
    kinds = [findings.word(group[key]) for key in ("track", "expected") if key in group]
    about = {
        "judge": group["rater"],
        "cases": ", ".join(kinds),
        "width": f"{width * 100:g}",
        "labels": labels,
    }
    if needed is None:
        findings.say("width_out_of_reach", **about)
    elif needed > labels:
        findings.say("more_labels", more=needed - labels, **about)


def _corrected(
    findings: Findings,
    sample: Sample,
    human: Sequence[Measure],
    frame: _Frame,
    keys: Sequence[str],
    width: float | None,
) -> Iterator[Estimate]:
    names, rows, group = sample.groups(keys)
    for number, name in enumerate(names):
        members: Integers = rows[group == number]
        population = members[frame.could_be_drawn[members]]
        sampled = np.flatnonzero(frame.is_labelled[population])
        if len(sampled) < (LEAST_LABELS_IN_A_SLICE if set(keys) - {"model"} else 1):
            continue
        silent = members[frame.is_silent[members] & sample.is_known[members]]
        labels, skipped, covered = (
            len(sampled),
            int(frame.was_skipped[members].sum()),
            len(population) + len(silent),
        )
        missing = len(members) - covered + skipped
        # Unknown are what could not be drawn, the like of what was skipped, and the unanswered cases.
        known = covered / (sample.is_known | sample.is_open)[members].sum() * labels / (labels + skipped)
        unanswered = silent[sample.is_open[silent]]
        sure = known * (1 - len(unanswered) / covered)
        method = f"{labels} human labels correct the judge's of {len(population)} (PPI++, Wilson form)"
        found: list[Corrected] = []
        for (metric, values, lowest, highest, _), truth in zip(sample.measures, human, strict=True):
            judged = np.where(sample.is_known, (values - lowest) / (highest - lowest), np.nan)
            shares = (truth.values[population[sampled]] - lowest) / (highest - lowest)
            found.append(correct(judged[population], sample.units[population], sampled, shares))
            figure = np.array(_with_silent(found[-1], labels, judged[silent]))
            least = known * (figure - judged[unanswered].sum() / covered)
            ends = np.clip([least[0], least[0] + 1 - sure, least[1], least[2] + 1 - sure], 0, 1)
            value, low, high, *extremes = (lowest + (highest - lowest) * np.append(figure, ends)).tolist()
            possible = (extremes[0], extremes[1]) if sure < 1 else None
            widest = (extremes[2], extremes[3]) if sure < 1 or missing else None
            yield Estimate(
                f"corrected:{metric}", name, value, low, high, labels, missing, method, possible, widest
            )
        if width:
            _advise(findings, name, max(found, key=lambda one: np.ptp(one.interval(labels))), labels, width)


def _can_be_pooled(models: Factor, frame: _Frame) -> bool:
    """Samples that were imported for each model apart may be of very different shares of them."""
    from scipy.special import chdtrc

    sizes, labels = (
        np.bincount(models.codes, mask, len(models.levels))
        for mask in (frame.could_be_drawn, frame.is_labelled)
    )
    if len(sizes) < 2 or not (sizes.all() and labels.any()):
        return False
    expected = sizes * labels.sum() / sizes.sum()
    return bool(chdtrc(len(sizes) - 1, ((labels - expected) ** 2 / expected).sum()) > 1e-4)


def correct_judges(
    findings: Findings,
    store: Store,
    strata: Strata,
    ratings: Sequence[Rating],
    tags: Sequence[str],
    width: float,
) -> None:
    for kind, entries in strata:
        for rubric, raters in on_one_scale(ratings, entries[0]):
            judges = [one for one in raters if not one.rater.source.human and any(map(one.label, entries))]
            people = [one for one in raters if one.is_person and any(map(one.label, entries))]
            drawn = [one for one in people if one.rater.source.random_sample]
            if judges and (
                picked := [one.rater.name for one in people if not one.rater.source.random_sample]
            ):
                findings.say("hand_picked", raters=", ".join(picked))
            if not (judges and drawn):
                continue
            human, _ = consensus(entries, rubric, drawn + [one for one in raters if one.is_arbiter])
            frame = _frame(store, entries, drawn, consensus(entries, rubric, drawn)[1])
            for judge in judges:
                sample = label_sample(judge.who | kind, entries, judge.verdicts, rubric, Method())
                # A judge whose labels were imported for some models says nothing of the others.
                models = sample.factor("model")
                is_judged = np.isin(models.codes, models.codes[sample.is_known])
                own = _Frame(*(mask & is_judged for mask in frame))
                is_pooled = _can_be_pooled(models, own)
                slices = [
                    (key,)
                    for key in ("form", *tags)
                    if len(sample.factor(key).levels) <= MAX_TAG_VALUES_BY_FORM
                ]
                for keys in [(), *slices]:
                    advice = None if keys else width
                    findings.estimates += _corrected(
                        findings, sample, human, own, ("model", *keys), None if is_pooled else advice
                    )
                    if is_pooled:
                        findings.estimates += _corrected(findings, sample, human, own, keys, advice)
