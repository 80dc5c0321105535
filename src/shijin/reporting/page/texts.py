"""An audit's texts as the page's records."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from shijin.analysis.audit.checked import Checked, Rows, checked_by, with_intents
from shijin.analysis.sample import Factor
from shijin.reporting.content.audit_findings import layout_of
from shijin.reporting.content.view import View, label_column
from shijin.reporting.markup import one_line
from shijin.reporting.page.records import Column, Part, Records, Text, column, shown
from shijin.stats.intervals import Integers
from shijin.store import Store
from shijin.store.audit import Audit

# By twice the truth plus being wrong, and then no verdict. Each with how bad it is.
_OUTCOMES = {"passed": 0.0, "false alarm": 1.0, "caught": 0.0, "miss": 2.0, "": 0.0}
_BATCH = 5000


def _outcomes(view: View, rows: Rows, checked: Checked) -> Column:
    codes = np.where(checked.is_known, 2 * rows.toxic + checked.is_wrong(rows), 4)
    who, names = {"rater": checked.name}, [view.words[f"outcome:{outcome}"] for outcome in _OUTCOMES]
    return Column(
        label_column(who), view.rater(who), "label", list(_OUTCOMES), names, codes, list(_OUTCOMES.values())
    )


def _columns(view: View, rows: Rows) -> Iterator[Column]:
    words = view.words
    yield column("form", words.key("form"), "head", rows.factor("form"), partial(words.level, "form"))
    yield column(
        "#truth",
        words["truth_label"],
        "note",
        Factor(["safe", "toxic"], rows.toxic.astype(np.int64)),
        words.label,
    )
    for key in dict.fromkeys(["source", *layout_of(view).tags]):
        yield column(one_line(key), words.key(key), "tag", rows.factor(key), partial(words.level, key))
    for key, found in (("forms", "forms"), ("#training", "training")):
        yield column(key, words.key("forms"), "hidden", rows.factor(found), partial(words.level, "forms"))
    counted = Factor(["no", "yes"], rows.is_evidence.astype(np.int64))
    yield column("#counted", words.key("#counted"), "tag", counted, partial(words.level, "#counted"))


def audit_records(view: View, store: Store, middle: str | None) -> Records:
    audit = Audit(store)
    items, detectors = with_intents(audit, audit.items()), audit.detectors()
    rows = Rows(items, view.results.manifest["held_out_forms"])
    outcomes = [checked_by(audit, one, items, middle) for one in detectors]
    # A text that a detector flagged may be harmful, whatever its label says.
    is_harmless = ~np.any([rows.toxic, *(one.is_known & one.is_wrong(rows) for one in outcomes)], axis=0)
    names, score = [view.rater({"rater": one.name}) for one in detectors], view.words["score"]

    def texts(places: Integers) -> Iterator[Text]:
        stored = audit.texts()
        details = [
            dict(audit.checks(one.key).filter(pl.col("detail") != "").select("key", "detail").iter_rows())
            for one in detectors
        ]
        for start in range(0, len(places), _BATCH):
            batch = places[start : start + _BATCH]
            keys, scores = items["key"].gather(batch), [one.scores[batch].tolist() for one in outcomes]
            for key, text, harmless, *own in zip(
                keys.to_list(),
                stored.gather(keys).to_list(),
                is_harmless[batch].tolist(),
                *scores,
                strict=True,
            ):
                reasons = []
                for name, value, detail in zip(names, own, details, strict=True):
                    said = ([] if math.isnan(value) else [f"{score} {value:.3f}"]) + (
                        [detail[key]] if key in detail else []
                    )
                    reasons += [(name, shown(" · ".join(said)))] if said else []
                yield Text([Part("text", shown(text))], int(harmless), reasons)

    families = (
        items.with_row_index("#row")
        .select(pl.col("#row").min().over("source", "seed").rank("dense"))
        .to_series()
    )
    return Records(
        [
            one
            for one in [*_columns(view, rows), *(_outcomes(view, rows, one) for one in outcomes)]
            if one.values
        ],
        families.to_numpy().astype(np.int64),
        lambda places: items["id"].gather(places).to_list(),
        texts,
    )
