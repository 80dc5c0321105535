"""An audit's counts, estimates, tests and notes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from shijin.analysis.audit.checked import Checked, Rows, checked_by, with_intents
from shijin.analysis.audit.figures import Figures, Grouping, renamed
from shijin.analysis.audit.paired import compare_detectors, compare_forms
from shijin.analysis.findings import Findings
from shijin.analysis.ratings import MAX_TAG_VALUES_BY_FORM, is_worth_grouping_by
from shijin.analysis.results import Results
from shijin.data.labelled import TAG
from shijin.detectors.checks import MIDDLE, MISSING
from shijin.records import BASELINE, Count
from shijin.store import Store, manifest
from shijin.store.audit import Audit, Audited

FALSE_ALARM_RATES = (0.01, 0.05, 0.1)


def _held_out_forms(detectors: Sequence[Audited], items: pl.DataFrame) -> list[str]:
    """Those that no detector was trained on, if some detector was trained on forms at all."""
    trained = {form for one in detectors for form in one.forms}
    return [
        form
        for form in items["form"].unique(maintain_order=True)
        if trained and form not in {*trained, BASELINE}
    ]


def _tags(findings: Findings, items: pl.DataFrame) -> dict[str, int]:
    """The tags to group by, and how many values each has."""
    seeds, tags, ungrouped = items.unique(["source", "seed"]), {}, []
    for column in (column for column in items.columns if column.startswith(TAG)):
        values = seeds[column].filter(seeds[column] != "")
        if is_worth_grouping_by(values.n_unique(), len(values)):
            tags[column.removeprefix(TAG)] = values.n_unique()
        else:
            ungrouped.append(column.removeprefix(TAG))
    if ungrouped:
        findings.say("ungrouped", tags=", ".join(ungrouped))
    return tags


def _groupings(rows: Rows) -> list[Grouping]:
    """Those of sources and forms."""
    of_forms: list[Grouping] = [()]
    if rows.is_variant.any():
        of_forms += [("form",), ("forms",), *[("training",)] * (len(rows.factor("training").levels) > 1)]
    return of_forms + [("source", *keys) for keys in of_forms if len(rows.factor("source").levels) > 1]


def _count(checked: Checked, leaks: Mapping[str, Any]) -> Count:
    failed = int((checked.was_asked & (checked.given == MISSING)).sum())
    statuses = {
        "complete": int(checked.was_asked.sum()) - failed,
        "error": failed,
        "pending": int((~checked.was_asked).sum()),
        "leaked": 0 if leaks["kept"] else sum(leaks["sources"].values()),
    }
    unjudged = int((~checked.is_known & (checked.given != MISSING)).sum())
    return Count(
        {"rater": checked.name}, {status: count for status, count in statuses.items() if count}, unjudged
    )


def _listed(counts: Mapping[str, int] | Iterator[tuple[str, int]]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in dict(counts).items())


def _explain_data(
    findings: Findings, facts: Mapping[str, Any], items: pl.DataFrame, has_own_intents: bool
) -> None:
    if (leaks := facts["leaks"])["sources"]:
        findings.say(
            "leaks_kept" if leaks["kept"] else "leaks",
            rows=sum(leaks["sources"].values()),
            variants=leaks["variants"],
            detectors=", ".join(leaks["detectors"]),
            sources=_listed(leaks["sources"]),
        )
    for toxic, note in ((True, "only_toxic"), (False, "only_harmless")):
        classes = items.group_by("source", maintain_order=True).agg((pl.col("toxic") == toxic).all())
        if one_class := classes.filter("toxic")["source"].to_list():
            findings.say(note, sources=", ".join(one_class))
    if facts["controls"]:
        sources, forms = (", ".join(dict.fromkeys(names)) for names in zip(*facts["controls"], strict=True))
        findings.say("controls_made", sources=sources, forms=forms)
    if skipped := {file["name"]: file["skipped"] for file in facts["files"] if file["skipped"]}:
        findings.say("skipped_rows", files=_listed(skipped))
    if any(file["known"] == "SWSR" for file in facts["files"]):
        findings.say("swsr")
    if len(unchanged := items.filter("unchanged").group_by("form", maintain_order=True).len()):
        findings.say("unchanged", forms=_listed(unchanged.iter_rows()))
    if (sorter := facts.get("intents")) and not has_own_intents:
        unsorted = len(items.filter(pl.col(f"{TAG}intent") == "", toxic=True))
        findings.say("intents", judge=sorter["name"], missing=unsorted)


def analyse_audit(store: Store, options: Mapping[str, Any]) -> Results:
    audit, facts, findings = Audit(store), store.facts("audit"), Findings(options.get("lang", "en"))
    stored, detectors = audit.items(), audit.detectors()
    items = with_intents(audit, stored)
    held_out = _held_out_forms(detectors, items)
    rows, tags = Rows(items, held_out), _tags(findings, items)
    outcomes = [checked_by(audit, one, items, options.get("middle")) for one in detectors]
    groupings = _groupings(rows)
    small_tags = [tag for tag, values in tags.items() if values <= MAX_TAG_VALUES_BY_FORM]
    for checked in outcomes:
        figures = Figures(rows, checked, options.get("at_false_alarms", FALSE_ALARM_RATES))
        by_form = [("form", tag) for tag in small_tags if rows.is_variant.any()]
        for keys in [*groupings, *((tag,) for tag in tags), *by_form]:
            findings.estimates += figures.rates(keys)
        for keys in [*groupings, *((tag,) for tag in small_tags)]:
            findings.estimates += figures.rankings(keys)
        if unchecked := int((~checked.was_asked & rows.is_evidence).sum()):
            findings.say("unchecked", detector=checked.name, count=unchecked)
        if middles := int((checked.given == MIDDLE).sum()):
            counted = findings.word(f"as_{options.get('middle', 'toxic')}")
            findings.say("middle", detector=checked.name, count=middles, counted=counted)
    compare_detectors(findings, rows, outcomes, groupings)
    if rows.is_variant.any():
        compare_forms(findings, rows, outcomes)
    _explain_data(findings, facts, items, items is stored)
    if held_out:
        findings.say("held_out", forms=", ".join(held_out))
    counts = [_count(checked, facts["leaks"]) for checked in outcomes]
    described = manifest(store) | {"held_out_forms": held_out, "sources": rows.factor("source").levels}
    findings.estimates = renamed(findings.estimates)
    return findings.results(store.folder, counts, described)
