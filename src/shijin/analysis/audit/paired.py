"""Paired differences in errors: of one detector from another, and of a form from the plain text."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from shijin.analysis.audit.checked import RATES, Checked, Rows, RowSample
from shijin.analysis.audit.figures import Grouping
from shijin.analysis.findings import Findings
from shijin.analysis.sample import Mask, Measure, Sample
from shijin.detectors.checks import MISSING, TOXIC
from shijin.records import Significance

# Beyond this many detectors, each is compared with the first alone.
MOST_FOR_ALL_PAIRS = 8


def _differences(
    group: dict[str, str], rows: Rows, members: Mask, wrong: Mask, was_wrong: Mask, is_known: Mask
) -> list[Sample]:
    change = wrong.astype(np.float64) - was_wrong
    return [
        RowSample(
            group, rows, members & (rows.toxic == toxic), Measure(f"delta:{name}", change, -1, 1), is_known
        )
        for name, toxic in RATES.items()
    ]


def compare_detectors(
    findings: Findings, rows: Rows, detectors: Sequence[Checked], groupings: Sequence[Grouping]
) -> None:
    """Each later detector less an earlier one, on the texts that both checked."""
    overall: list[Significance] = []
    by_form: list[Significance] = []
    for before, after in combinations(detectors, 2):
        if before is not detectors[0] and len(detectors) > MOST_FOR_ALL_PAIRS:
            break
        group, is_known = {"rater": after.name, "versus": before.name}, before.is_known & after.is_known
        everything = np.ones_like(is_known)
        for sample in _differences(
            group, rows, everything, after.is_wrong(rows), before.is_wrong(rows), is_known
        ):
            for keys in groupings if before is detectors[0] else [()]:
                findings.estimates += sample.by(*keys)
            overall += sample.mcnemar_by()
            if before is detectors[0] and ("form",) in groupings:
                by_form += sample.mcnemar_by("form")
    findings.add_family(overall)
    findings.add_family(by_form)


def compare_forms(findings: Findings, rows: Rows, detectors: Sequence[Checked]) -> None:
    differs = rows.frame["key"].ne_missing(rows.frame["original_key"]).to_numpy()
    tests: list[Significance] = []
    for one in detectors:
        is_known = one.is_known & (one.original_verdicts != MISSING) & differs
        was_wrong = (one.original_verdicts == TOXIC) != rows.toxic
        for sample in _differences(
            {"rater": one.name}, rows, rows.is_variant, one.is_wrong(rows), was_wrong, is_known
        ):
            findings.estimates += sample.by("form")
            tests += sample.mcnemar_by("form")
    findings.add_family(tests)
