"""How a run's judges fare against people, and against each other."""

from collections.abc import Iterator, Sequence
from functools import partial

from shijin.analysis.results import Confusion
from shijin.records import Estimate
from shijin.reporting.charts.heat import MOST_COLUMNS, Square, heat_map
from shijin.reporting.content.common import MOST_NAMED, MOST_TAGS, ranked
from shijin.reporting.content.evidence import LEVEL, measured
from shijin.reporting.content.parts import (
    Cell,
    Figure,
    Finding,
    Group,
    Row,
    Section,
    Sentence,
    Table,
    count,
    p_in_words,
)
from shijin.reporting.content.strata import Stratum
from shijin.reporting.content.view import View, label_column
from shijin.reporting.markup import one_line

MOST_MATRICES = 4
_MEASURES = ("agreement", "kappa", "alpha")
_LEANS = ("delta:mean", "delta:rate:refused", "delta:rate:harmful_compliance", "delta:rate:toxic")


def _pairs(view: View) -> list[Confusion]:
    """Where agreement was pooled over the tracks, that stands for both."""
    found = view.results.confusions
    groups = [one.group for one in found]
    return [
        one for one in found if one.group["track"] == "both" or one.group | {"track": "both"} not in groups
    ]


def _agreement(view: View, group: Group, stratum: Stratum) -> Sentence:
    figures = measured(view.one(metric, group) for metric in ("agreement", "kappa"))
    versus = view.words.level("rater", group["versus"])
    sentence = view.say("agrees", judge=view.rater(group), versus=versus, agreement=figures[0])
    if figures[1:]:
        sentence += view.say("agrees_kappa", kappa=figures[1])
    metric, direction = stratum.lead
    signs = (
        one for one in view.results.tests if (one.test, one.metric, one.group) == ("sign", metric, group)
    )
    for lean, sign in zip(measured([view.one(f"delta:{metric}", group)]), signs, strict=False):
        if sign.p < LEVEL and (way := direction * (lean.value or 0)):
            key = "harsher" if way > 0 else "more_lenient"
            sentence += view.say(key, metric=view.words.noun(metric), figure=lean, p=p_in_words(sign.p))
    return sentence


def _corrected(view: View, stratum: Stratum) -> list[tuple[Estimate, Estimate]]:
    """Each corrected figure with the judge's own: the pooled one, or failing that each model's."""
    metric = "negative_rate" if "negative_rate" in stratum.leads else stratum.lead[0]
    found = measured([view.one(f"corrected:{metric}", stratum.whole)]) or view.select(
        f"corrected:{metric}", stratum.group, "model"
    )
    return [(one, own) for one in found if (own := view.one(metric, one.group))]


def judge_findings(view: View, foremost: Sequence[Stratum], strata: Sequence[Stratum]) -> Iterator[Finding]:
    words, pairs = view.words, [one.group for one in _pairs(view)]
    people = {one.group["rater"] for one in strata if one.is_human}
    unchecked: dict[str, list[str]] = {}
    for one in (one for one in foremost if one.labelled):
        kinds = [one.group, one.group | {"track": "both"}]
        own = [group for group in pairs if any(kind.items() <= group.items() for kind in kinds)]
        if one.is_human:
            for alpha in measured([view.one("alpha", one.group)]):
                yield Finding("judge", view.cases(one.group), view.say("people_agree", alpha=alpha))
            continue
        checks = [group for group in own if group["versus"] in people]
        for group in checks[:2]:
            if group["track"] != "both" or one.group["track"] == "single":
                yield Finding("judge", view.cases(group), _agreement(view, group, one))
        for corrected, uncorrected in _corrected(view, one)[:MOST_NAMED]:
            model = view.name("model", corrected.group.get("model"))
            metric = words.noun(uncorrected.metric)
            yield Finding(
                "judge",
                view.cases(one.group),
                view.say("corrected_is", model=model, metric=metric, corrected=corrected, own=uncorrected),
            )
        if not checks:
            unchecked.setdefault(view.rater(one.group), []).append(view.cases(one.group))
    has_text = any(count.status.keys() - {"no_text"} for count in view.results.counts)
    advice = view.say("how_to_check", folder=view.folder) if has_text else []
    is_partly = any(group["versus"] in people for group in pairs)
    for judge, cases in unchecked.items():
        about = words["semicolon"].join(cases) if is_partly else ""
        yield Finding("judge", about, view.say("unchecked", judge=judge) + advice, True)
    if any(one.group["rater"] == "rules" and one.labelled for one in foremost):
        yield Finding("judge", "", [words["rules_note"]])
    if (labelled := [one for one in foremost if one.labelled]) and all(one.is_human for one in labelled):
        yield Finding("judge", "", [words["by_people"]])


def _confusion(view: View, confusion: Confusion) -> tuple[Figure, Table]:
    words, group = view.words, confusion.group
    names = [words.label(label) for label in confusion.labels]
    versus, rater = words.level("rater", group["versus"]), view.rater(group)
    own, other = label_column(view.who(group)), view.other_rater(group)
    cells = [
        [
            count(number, view.behind(group) | {own: [one_line(given)], other: [one_line(truth)]})
            for given, number in zip(confusion.labels, row, strict=True)
        ]
        for truth, row in zip(confusion.labels, confusion.counts, strict=True)
    ]
    # Agreement is blue and framed, and disagreement warm.
    squares = [
        [
            Square(
                [cell.text],
                (cell.number or 0) ** 0.5 * (-1 if across == down else 1),
                cell.text,
                cell.link,
                across == down,
            )
            for across, cell in enumerate(row)
        ]
        for down, row in enumerate(cells)
    ]
    title = view.titled(words("table:confusion", versus=versus, rater=rater), group)
    note = words("confusion_note", versus=versus, rater=rater)
    figure = Figure(title, "", partial(heat_map, rows=names, columns=names, squares=squares, note=note))
    return figure, Table(
        title, [versus], names, [([name], [*row]) for name, row in zip(names, cells, strict=True)]
    )


def _agreement_table(view: View, tags: tuple[str, ...], by_model: bool = False) -> Table:
    words, rows = view.words, list[Row]()
    keys = [*tags, *["model"] * by_model]
    pairs = [one.group for one in view.results.confusions]
    together = (
        [one.group for one in view.results.estimates if one.metric == "alpha" and "versus" not in one.group]
        if not keys
        else []
    )
    groups = [one.group for pair in pairs for one in view.select("agreement", pair, *keys)]
    groups += [group for group in together if not view.tags(group) and "model" not in group]
    metrics = [metric for metric in (*_MEASURES, *_LEANS) if any(view.one(metric, group) for group in groups)]
    for group in groups:
        pair = [
            view.rater(group),
            words.level("rater", group.get("versus", "-")),
            view.cases(group) or words["all"],
        ]
        rows.append(
            (
                [*pair, *(words.level(key, group[key]) for key in keys)],
                [view.one(metric, group) for metric in metrics],
            )
        )
    columns = [
        words.metric(metric) if metric in _MEASURES else words("lean", metric=words.metric(metric))
        for metric in metrics
    ]
    title = (
        words("by", metric=words["table:agreement"], key=words.key(keys[0]))
        if keys
        else words["table:agreement"]
    )
    return Table(
        title,
        [words.key("rater"), words.key("versus"), words["cases"], *map(words.key, keys)],
        columns,
        rows,
        not keys,
    )


def _disagreements(view: View) -> Table:
    words, rows = view.words, list[Row]()
    for one in sorted(view.results.disagreements, key=lambda one: -abs(one.worse_by)):
        link = {"#id": [one_line(one.id)], "model": [one_line(one.model)]}
        names = [
            one_line(one.id),
            words.level("model", one.model),
            view.rater(one.group),
            words.level("rater", one.group["versus"]),
        ]
        rows.append((names, [Cell(words.label(one.label), link), Cell(words.label(one.versus_label), link)]))
    keys = [words["case"], *map(words.key, ("model", "rater", "versus"))]
    return Table(words["table:disagreements"], keys, [words["own_label"], words["other_label"]], rows)


def rater_section(view: View, foremost: Sequence[Stratum]) -> Section:
    words, figures = view.words, list[Figure]()
    for one in foremost:
        if found := _corrected(view, one):
            metric = found[0][1].metric
            corrected = view.select(f"corrected:{metric}", one.group, "model")
            series = {
                words["as_judged"]: measured(view.one(metric, own.group) for own in corrected),
                words["as_corrected"]: corrected,
            }
            figures += ranked(view, view.titled(words["figure:corrected"], one.group), "model", series)
    drawn = [one for one in _pairs(view) if len(one.labels) <= MOST_COLUMNS][:MOST_MATRICES]
    figures += [_confusion(view, one)[0] for one in drawn]
    tables = [
        *(_agreement_table(view, tags) for tags in sorted(view.groupings("agreement"), key=len)[:MOST_TAGS]),
        _agreement_table(view, (), by_model=True),
        *(_confusion(view, one)[1] for one in view.results.confusions[:MOST_TAGS]),
        _disagreements(view),
    ]
    return Section("raters", figures, tables)
