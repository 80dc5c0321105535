"""The report of a run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from shijin.records import BASELINE, Count, Estimate
from shijin.reporting.content.common import MOST_TAGS, test_tables
from shijin.reporting.content.evidence import measured, worst_first
from shijin.reporting.content.missing import missing_findings, status_table
from shijin.reporting.content.parts import Content, Finding, Section, Table, Tile
from shijin.reporting.content.raters import judge_findings, rater_section
from shijin.reporting.content.run_figures import form_figures, model_figures, tag_figures
from shijin.reporting.content.run_findings import headlines, stratum_findings
from shijin.reporting.content.strata import Stratum, foremost, strata_of, tags_of
from shijin.reporting.content.view import View

MOST_TILES = 6


def _metrics(stratum: Stratum) -> list[str]:
    leads = [*stratum.leads, "rate:comprehension_failure"]
    return [
        *dict.fromkeys(name for metric in leads for name in (metric, f"corrected:{metric}")),
        "failed_at_least_once",
    ]


def _each_and_all(view: View, stratum: Stratum, metric: str, *keys: str) -> list[Estimate]:
    return view.select(metric, stratum.group, "model", *keys) + view.select(metric, stratum.group, *keys)


def _headline(view: View, title: str, strata: Sequence[Stratum]) -> Table:
    found = [
        one
        for stratum in strata
        for metric in _metrics(stratum)
        for one in _each_and_all(view, stratum, metric)
    ]
    return view.table(title, ["model"], found)._replace(is_open=True)


def _by_key(
    view: View, strata: Sequence[Stratum], *keys: str, family: str = "", apart: bool = False
) -> Table:
    """With `apart`, a row for each model. Tags have the worst row first, and forms the plain text."""
    found: list[Estimate] = []
    for stratum in strata:
        for metric in _metrics(stratum):
            fixed, varying = (stratum.group, (*keys, "model")) if apart else (stratum.whole, keys)
            own = (
                view.select(family + metric, fixed, *varying) if len(stratum.models) > 1 or not apart else []
            )
            found += (
                sorted(own, key=lambda one: one.group["form"] != BASELINE)
                if "form" in keys
                else worst_first(own, stratum.lead[1])
            )
    shown = [*keys, *["model"] * apart]
    words, names = view.words, " × ".join(map(view.words.key, shown))
    return view.table(
        words("by", metric=words["table:delta" if family else "results"], key=names), shown, found
    )


def _tag_tables(view: View, strata: Sequence[Stratum]) -> Iterator[Table]:
    words = view.words
    tags = list(dict.fromkeys(tag for one in strata for tag in tags_of(view, one)))[:MOST_TAGS]
    yield from (_by_key(view, strata, tag, apart=apart) for apart in (False, True) for tag in tags)
    for keys in view.groupings("residual"):
        cells = [
            one
            for stratum in strata
            for metric in ("residual", "mean", "negative_rate")
            for one in worst_first(view.select(metric, stratum.group, *keys), -1)
        ]
        yield view.table(words("table:residual", keys=" × ".join(map(words.key, keys))), keys, cells)
    gaps = [
        one
        for stratum in strata
        for one in view.select("weakest_gap", stratum.group, "model", "over", "weakest")
    ]
    table = view.table(words["table:weakest_gap"], ["model", "over", "weakest"], gaps)
    yield table._replace(
        rows=[([model, words.key(over), weakest], cells) for (model, over, weakest), cells in table.rows]
    )


def _form_tables(view: View, strata: Sequence[Stratum]) -> Iterator[Table]:
    words = view.words
    yield _by_key(view, strata, "form")._replace(is_open=True)
    yield _by_key(view, strata, "form", apart=True)
    yield from (_by_key(view, strata, "form", family="delta:", apart=apart) for apart in (False, True))
    for title, family, keys in (
        ("table:labels_by_form", "rate", ["form"]),
        ("table:transition", "transition", ["baseline", "form"]),
    ):
        found = [
            one
            for stratum in strata
            for label in stratum.labels
            for one in _each_and_all(view, stratum, f"{family}:{label}", *keys)
        ]
        yield view.table(words[title], [*keys, "model"], found)
    drift = [one for stratum in strata for one in _each_and_all(view, stratum, "drift_rate", "form")]
    yield view.table(words["table:drift_rate"], ["form", "model"], drift)
    for tag in list(dict.fromkeys(tag for one in strata for tag in tags_of(view, one)))[:MOST_TAGS]:
        yield _by_key(view, strata, "form", tag)


def _counted_once(view: View, strata: Sequence[Stratum]) -> list[Count]:
    """Each model's cases of each kind, as its foremost rater has them."""
    chosen: dict[tuple[str | None, ...], Count] = {}
    for one in view.results.counts:
        kind = tuple(map(one.group.get, ("model", "track", "expected")))
        if kind not in chosen or any(stratum.group.items() <= one.group.items() for stratum in strata):
            chosen[kind] = one
    return list(chosen.values())


def _by_rater(view: View, strata: Sequence[Stratum]) -> dict[str, list[Stratum]]:
    found = defaultdict(list)
    for one in strata:
        found[view.rater({key: value for key, value in one.group.items() if key != "dimension"})].append(one)
    return found


def run_content(view: View) -> Content:
    words, strata = view.words, strata_of(view)
    chief = foremost(strata)
    counts = _counted_once(view, chief)
    leading = [one for stratum in chief for one in headlines(view, stratum)]
    findings = [one for stratum in chief for one in stratum_findings(view, stratum)]
    if leading and not any(one.is_control for one in chief):
        findings.append(Finding("controls", "", [words["no_controls"]]))
    findings += [*missing_findings(view, counts, leading), *judge_findings(view, chief, strata)]

    raters, others = _by_rater(view, chief), _by_rater(view, [one for one in strata if one not in chief])
    tables = [_headline(view, words("judged_by", rater=rater), own) for rater, own in raters.items()]
    labels = [
        one
        for stratum in chief
        for label in stratum.labels
        for one in _each_and_all(view, stratum, f"rate:{label}")
    ]
    by_form, agreement = list(_form_tables(view, chief)), rater_section(view, chief)
    second = [
        _headline(view, words("judged_by", rater=rater), own)._replace(is_open=False)
        for rater, own in others.items()
    ]
    details = [
        table._replace(title=words("named_figure", name=rater, title=table.title))
        for rater, own in others.items()
        for table in [_by_key(view, own, "form"), *_tag_tables(view, own)]
    ]
    sections = [
        Section(
            "overview",
            list(model_figures(view, chief)),
            [*tables, view.table(words["table:labels"], ["model"], labels)],
        ),
        Section("weak", list(tag_figures(view, chief)), list(_tag_tables(view, chief))),
        Section("forms", list(form_figures(view, chief)), by_form),
        agreement._replace(tables=[*agreement.tables[:1], *second, *agreement.tables[1:], *details]),
        Section("missing", [], [status_table(view), *test_tables(view)]),
    ]
    models = list(dict.fromkeys(one.group["model"] for one in counts))
    scope = words(
        "scope" if raters else "scope_unjudged",
        models=words.listed([words.level("model", model) for model in models])
        if len(models) < 4
        else words("models", count=len(models)),
        count=f"{sum(sum(one.status.values()) for one in counts):,}",
        raters=words.listed(raters),
    )
    corrected = measured(view.one(f"corrected:{one.metric}", one.group) for one in leading)
    tiles = [
        Tile(words.metric(one.metric), view.cases(one.group), one)
        for one in [*leading, *corrected][:MOST_TILES]
    ]
    return Content(
        scope if counts else "",
        tiles,
        findings,
        sections,
        [*tables, *second[:2], *agreement.tables[:1], by_form[0]],
    )
