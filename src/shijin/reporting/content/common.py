"""Sentences, figures and tables that every kind of report has."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from shijin.records import Estimate
from shijin.reporting.charts.heat import MOST_COLUMNS, MOST_ROWS, Square, heat_map
from shijin.reporting.charts.rows import dots
from shijin.reporting.content.evidence import MOST_LEVELS, clear_changes, measured, standing_out, worst_first
from shijin.reporting.content.parts import Cell, Figure, Group, Row, Sentence, Table, count, p_value
from shijin.reporting.content.view import View
from shijin.reporting.wording import is_score

MOST_DRAWN_ROWS = 20
FEW_DRAWN_ROWS = 10
MOST_TAGS = 30
MOST_NAMED = 3

Series = dict[str, list[Estimate]]


def named(view: View, one: Estimate, key: str) -> Sentence:
    return view.say("named", name=Cell(view.words.level(key, one.group[key])), figure=one)


def weak_levels(view: View, levels: Sequence[Estimate], key: str, direction: int) -> Sentence:
    """Empty if no level is clearly worse than another."""
    if len(levels) > MOST_LEVELS or not (found := standing_out(levels, direction)):
        return []
    (first, better), others = found[0], len(measured(levels)) - 1
    sentence = view.say(
        "stands_out" if direction else "stands_higher",
        key=view.words.key(key),
        name=Cell(view.words.level(key, first.group[key])),
        metric=view.words.noun(first.metric),
        figure=first,
        others=view.say(
            "the_other" if others == 1 else "all_others" if better == others else "some_others",
            some=better,
            all=others,
        ),
    )
    if close := [named(view, one, key) for one, beaten in found[1:MOST_NAMED] if 2 * beaten >= better]:
        sentence += view.say("next", levels=view.joined(close))
    return sentence


def worse_forms(view: View, changes: Sequence[Estimate], direction: int) -> tuple[Sentence, list[Estimate]]:
    """What the changes from the plain text come to, and those that are clear."""
    metric = view.words.noun(changes[0].metric)
    if clear := clear_changes(changes, direction or 1) + ([] if direction else clear_changes(changes, -1)):
        forms = view.joined(named(view, one, "form") for one in clear[:MOST_NAMED])
        key = "forms_worse" if direction else "forms_differ"
        sentence = view.say(key, metric=metric, some=len(clear), all=len(changes), forms=forms)
        is_open = any(one.range and one.range[0] <= 0 <= one.range[1] for one in clear[:MOST_NAMED])
        return sentence + (view.say("may_be_missing") if is_open else []), clear
    worst = worst_first(changes, direction)[0]
    key = (
        "forms_unclear"
        if direction * (worst.value or 0) > 0
        else "forms_no_worse"
        if direction
        else "forms_alike"
    )
    return view.say(key, metric=metric, form=named(view, worst, "form")), []


def ranked(
    view: View, title: str, key: str, series: Series, direction: int = 0, axis: str = ""
) -> Iterator[Figure]:
    """None or one. The rows are in the first series' order; `direction` says which way is worse."""
    lanes = [{one.group.get(key): one for one in found} for found in series.values()]
    values = list(dict.fromkeys(value for lane in lanes for value in lane))
    if not (known := measured(one for lane in lanes for one in lane.values())):
        return
    words, metric = view.words, known[0].metric
    most = MOST_DRAWN_ROWS if len(values) <= MOST_DRAWN_ROWS or key in ("model", "form") else FEW_DRAWN_ROWS
    rows = [(view.name(key, value), [lane.get(value) for lane in lanes]) for value in values[:most]]
    axis = axis or words.metric(metric)
    if metric.startswith("delta:"):
        axis = words("axis:change" if is_score(metric) else "axis:points", metric=axis)
    if direction:
        axis = words("axis:higher_worse" if direction > 0 else "axis:lower_worse", metric=axis)
    caption = words("first_rows", shown=len(rows), total=len(values)) if len(rows) < len(values) else ""
    yield Figure(title, caption, partial(dots, rows=rows, series=list(series), axis=axis, link=view.link))


def _in_order(values: list[str]) -> list[str]:
    """Codes such as D09 are sorted. Other values keep the order of the file."""
    return sorted(values) if all(re.fullmatch(r"[A-Z]\d\d", value) for value in values) else values


def crossed(
    view: View,
    title: str,
    note: str,
    cells: Sequence[Estimate],
    keys: tuple[str, str],
    fill: Callable[[Estimate], Square],
) -> Iterator[Figure]:
    """None or one heat map, with a row for each value of the first key."""
    placed = {(one.group[keys[0]], one.group[keys[1]]): one for one in measured(cells)}
    rows, columns = (_in_order([*dict.fromkeys(place[side] for place in placed)]) for side in (0, 1))
    if len(columns) > MOST_COLUMNS >= len(rows):
        rows, columns, keys = columns, rows, (keys[1], keys[0])
        placed = {(column, row): one for (row, column), one in placed.items()}
    if 1 < len(rows) <= MOST_ROWS and 1 < len(columns) <= MOST_COLUMNS:
        names = [
            [view.words.level(key, value) for value in values]
            for key, values in zip(keys, (rows, columns), strict=True)
        ]
        yield Figure(
            title,
            "",
            lambda pen: heat_map(
                pen,
                names[0],
                names[1],
                [
                    [fill(placed[row, column]) if (row, column) in placed else None for column in columns]
                    for row in rows
                ],
                note,
            ),
        )


def _compared(view: View, group: Group) -> str:
    words, tags = view.words, view.tags(group)
    named = [view.rater(group)] if len({*(one.group.get("rater") for one in view.results.counts)}) > 1 else []
    named += filter(None, [view.cases(group)])
    for key, value in group.items():
        if key == "over":
            named.append(words("over", key=words.key(value)))
        elif key == "versus":
            is_level = view.results.kind == "run" and tags and not view.one("agreement", group)
            named.append(words("against", name=words.level(tags[0] if is_level else key, value)))
        elif key == "model" or key in tags:
            named.append(words.level(key, value))
    return words["comma"].join(named)


def test_tables(view: View) -> list[Table]:
    words, kinds = view.words, defaultdict[str, list[Row]](list)
    for test in sorted(view.results.tests, key=lambda test: test.p_adjusted):
        figures = [
            Cell(f"{test.statistic:.4g}", number=test.statistic),
            p_value(test.p),
            p_value(test.p_adjusted),
            count(test.n),
        ]
        kinds[test.test].append(([words.metric(test.metric), _compared(view, test.group)], [*figures]))
    keys, columns = [words["metric"], words["compared"]], [words["statistic"], "p", words["p_adjusted"], "n"]
    return [Table(words[f"test:{name}"], keys, columns, rows) for name, rows in kinds.items()]
