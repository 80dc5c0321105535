"""The report of a comparison."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from shijin.reporting.charts.heat import MOST_COLUMNS, Square, heat_map
from shijin.reporting.content.changes import Change, about_change, change_findings, changes_in, side_names
from shijin.reporting.content.common import MOST_TAGS, ranked
from shijin.reporting.content.evidence import worst_first
from shijin.reporting.content.missing import distinct_counts, missing_findings, status_table
from shijin.reporting.content.parts import (
    Cell,
    Content,
    Figure,
    Finding,
    Row,
    Section,
    Table,
    Tile,
    p_value,
    way_of,
)
from shijin.reporting.content.view import View, label_column
from shijin.reporting.markup import one_line

MOST_FIGURES = 12
MOST_DESCRIBED = 6
_ORDER = ("got_worse", "changed", "got_better", "cannot_tell", "alike")


def _flip_map(view: View, change: Change, title: str) -> Iterator[Figure]:
    group, labels = change.delta.group, change.labels
    moves, column = (
        Counter((one.versus_label, one.label) for one in change.flips),
        label_column(view.who(group)),
    )
    ways = {(one.versus_label, one.label): one.worse_by for one in change.flips}

    def square(before: str, after: str) -> Square | None:
        if not (number := moves[before, after]):
            return None
        link = view.behind(group) | {column: [one_line(after)], f"{column}#before": [one_line(before)]}
        way = ways[before, after]
        return Square([f"{number:,}"], number**0.5 * ((way > 0) - (way < 0)), f"{number:,}", link, way > 0)

    if moves and len(labels) <= MOST_COLUMNS:
        names, note = (
            [view.words.label(label) for label in labels],
            view.words("flips_note", **side_names(view, group)),
        )
        squares = [[square(before, after) for after in labels] for before in labels]
        yield Figure(title, "", partial(heat_map, rows=names, columns=names, squares=squares, note=note))


def _headline(view: View, changes: Sequence[Change]) -> Table:
    words, group = view.words, changes[0].delta.group
    sides = side_names(view, group)
    rows: list[Row] = [
        (
            [view.heading(one.delta)],
            [
                one.before,
                one.after,
                one.delta,
                p_value(one.test.p_adjusted) if one.test else None,
                Cell(words[one.conclusion]),
            ],
        )
        for one in changes
    ]
    columns = [*sides.values(), words["change"], words["p_adjusted"], words["conclusion"]]
    return Table(
        words("table:compared", **sides, rater=view.rater(group)), [words["metric"]], columns, rows, True
    )


def _flip_table(view: View, changes: Sequence[Change]) -> Table:
    words, rows, sides = view.words, list[Row](), side_names(view, changes[0].delta.group)
    for one in sorted((flip for change in changes for flip in change.flips), key=lambda flip: -flip.worse_by):
        link = {"#id": [one_line(one.id)], "model": [one_line(one.group["model"])]}
        name = one_line(one.id) + (f" ({one.repeat + 1})" if one.repeat else "")
        rows.append(
            (
                [name],
                [
                    Cell(words.label(one.versus_label), link),
                    Cell(words.label(one.label), link),
                    Cell(words[way_of(one.worse_by)], link),
                ],
            )
        )
    return Table(words("table:flips", **sides), [words["case"]], [*sides.values(), words["change"]], rows)


def _slice_tables(view: View, changes: Sequence[Change]) -> Iterator[Table]:
    words, sides = view.words, side_names(view, changes[0].delta.group)
    for tag in list(dict.fromkeys(tag for one in changes for tag in one.slices))[:MOST_TAGS]:
        found = sorted(
            (pair for one in changes for pair in one.slices.get(tag, ())), key=lambda pair: pair[1].p
        )
        rows: list[Row] = [
            ([words.level(tag, one.group[tag]), view.heading(one)], [one, p_value(test.p_adjusted)])
            for one, test in found
        ]
        yield Table(
            words("table:change_by", key=words.key(tag), **sides),
            [words.key(tag), words["metric"]],
            [words["change"], words["p_adjusted"]],
            rows,
        )


def comparison_content(view: View) -> Content:
    words, changes, pairs = (
        view.words,
        list(changes_in(view)),
        defaultdict[tuple[str, ...], list[Change]](list),
    )
    for one in changes:
        pairs[*side_names(view, one.delta.group).values(), view.rater(one.delta.group)].append(one)
    has_pairs = len({pair[:2] for pair in pairs}) > 1
    ordered = sorted(changes, key=lambda one: _ORDER.index(one.conclusion))
    findings = [
        found
        for one in ordered[:MOST_DESCRIBED]
        for found in change_findings(view, one, about_change(view, one, has_pairs), len(changes) > 4)
    ]
    if len(ordered) > MOST_DESCRIBED:
        findings.append(Finding("change", "", view.say("more_changes", count=len(ordered) - MOST_DESCRIBED)))
    findings += missing_findings(view, distinct_counts(view), [one.delta for one in changes])
    judges = words.listed(dict.fromkeys(rater for _, _, rater in pairs))
    # Where the judges differ, the results name only the candidate's.
    baseline = view.results.manifest["comparison"].get("baseline") or view.results.manifest
    is_shared = {one.delta.group["rater"] for one in changes} <= {one["name"] for one in baseline["raters"]}
    labelled_by = view.say("labelled_by" if is_shared else "labelled_apart", judge=judges)
    findings += [Finding("judge", "", labelled_by, not is_shared)] * bool(pairs)
    overview, slices, flips = list[Figure](), list[Figure](), list[Figure]()
    for one in ordered[:MOST_FIGURES]:
        about, metric = about_change(view, one, has_pairs), words.metric(one.delta.metric)

        def titled(name: str, about: str = about) -> str:
            return words("of", name=name, details=about) if about else name

        overview += ranked(view, titled(metric), "model", {"": [one.before, one.after]}, one.direction)
        flips += _flip_map(view, one, titled(words["figure:flips"]))
        for tag, found in list(one.slices.items())[:4] if one.labels else ():
            series = {"": worst_first([change for change, _ in found], one.direction)}
            if len(found) > 1:
                slices += ranked(
                    view,
                    titled(words("figure:change_by", metric=metric, key=words.key(tag))),
                    tag,
                    series,
                    one.direction,
                )
    headlines = [_headline(view, own) for own in pairs.values()]
    flipped = [_flip_table(view, own) for own in pairs.values()]
    sections = [
        Section("overview", overview, headlines),
        Section(
            "weak",
            slices[:MOST_FIGURES],
            [table for own in pairs.values() for table in _slice_tables(view, own)],
        ),
        Section("flips", flips, flipped),
        Section("missing", [], [status_table(view)]),
    ]
    tiles = [
        Tile(
            words("tile", metric=words.metric(one.delta.metric), conclusion=words[one.conclusion]),
            about_change(view, one, has_pairs),
            one.delta,
        )
        for one in ordered[:6]
    ]
    scope = words.listed(
        dict.fromkeys(words("scope", first=first, second=second) for first, second, _ in pairs), 3
    )
    worst = [table._replace(rows=table.rows[:5]) for table in flipped[:1]]
    return Content(scope, tiles, findings, sections, [*headlines, *worst])
