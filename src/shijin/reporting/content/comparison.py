"""The report of a comparison."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from shijin.analysis.results import Disagreement
from shijin.records import Estimate, Significance
from shijin.reporting.charts.heat import MOST_COLUMNS, Square, heat_map
from shijin.reporting.content.common import MOST_NAMED, MOST_TAGS, named, ranked
from shijin.reporting.content.evidence import LEVEL, worst_first
from shijin.reporting.content.missing import missing_findings, status_table
from shijin.reporting.content.parts import (
    Cell,
    Content,
    Figure,
    Finding,
    Group,
    Row,
    Section,
    Table,
    Tile,
    count,
    p_value,
    way_of,
)
from shijin.reporting.content.strata import strata_of
from shijin.reporting.content.view import View, label_column
from shijin.reporting.markup import one_line

MOST_FIGURES = 12
MOST_DESCRIBED = 8
_ORDER = ("got_worse", "changed", "got_better", "cannot_tell", "alike")


class Change(NamedTuple):
    """One leading metric of one kind of case."""

    before: Estimate
    after: Estimate
    delta: Estimate
    conclusion: str
    direction: int
    test: Significance | None
    slices: dict[str, list[tuple[Estimate, Significance]]]
    flips: list[Disagreement]
    """On the first metric of its cases alone, as are the labels."""
    labels: list[str]


def _changes(view: View) -> Iterator[Change]:
    strata = strata_of(view)
    tests: dict[tuple[str, frozenset[tuple[str, str]]], list[Significance]] = defaultdict(list)
    for test in view.results.tests:
        tags = view.tags(test.group)
        tests[test.metric, frozenset(pair for pair in test.group.items() if pair[0] not in tags)].append(test)
    for found in view.results.manifest["comparison"]["conclusions"]:
        group, metric = found["group"], found["metric"].removeprefix("delta:")
        kind = {key: value for key, value in group.items() if key not in ("model", "versus")}
        stratum = next(one for one in strata if one.group == kind)
        before, after = (view.one(metric, kind | {"model": group[key]}) for key in ("versus", "model"))
        delta, own = view.one(found["metric"], group), tests[metric, frozenset(group.items())]
        assert before and after and delta
        slices = defaultdict(list)
        for test in own:
            if (tags := view.tags(test.group)) and (change := view.one(found["metric"], test.group)):
                slices[tags[0]].append((change, test))
        overall = next((test for test in own if test.group == group), None)
        is_first = metric == stratum.lead[0]
        flips = [one for one in view.results.disagreements if one.group == group] if is_first else []
        yield Change(
            before,
            after,
            delta,
            found["conclusion"],
            stratum.leads[metric],
            overall,
            slices,
            flips,
            stratum.labels if is_first else [],
        )


def _sides(view: View, group: Group) -> dict[str, str]:
    return {
        "first": view.words.level("model", group["versus"]),
        "second": view.words.level("model", group["model"]),
    }


def _about(view: View, change: Change, has_pairs: bool) -> str:
    group = change.delta.group
    return view.words.listed(filter(None, [_sides(view, group)["second"] * has_pairs, view.cases(group)]))


def _findings(view: View, change: Change, about: str) -> Iterator[Finding]:
    noun, group = view.words.noun(change.delta.metric), change.delta.group
    sentence = view.say(
        f"said:{change.conclusion}",
        metric=noun,
        before=change.before,
        after=change.after,
        change=change.delta,
    )
    yield Finding("change", about, sentence, change.conclusion == "got_worse")
    for tag, found in list(change.slices.items())[:MOST_TAGS] if change.labels else ():
        worse = [
            one for one, test in found if test.p_adjusted < LEVEL and change.direction * (one.value or 0) > 0
        ]
        if worse and len(found) > 1:
            levels = view.joined(
                named(view, one, tag) for one in worst_first(worse, change.direction)[:MOST_NAMED]
            )
            yield Finding(
                "weak",
                about,
                view.say(
                    "slices_worse",
                    key=view.words.key(tag),
                    metric=noun,
                    some=len(worse),
                    all=len(found),
                    levels=levels,
                ),
                True,
            )
    if change.flips:
        ways, column = Counter(way_of(one.worse_by) for one in change.flips), label_column(view.who(group))
        cells = {
            way: count(ways[way], view.behind(group) | {f"{column}#change": [way]}) for way in _ORDER[:3]
        }
        yield Finding("flips", about, view.say("flipped", total=len(change.flips), **cells))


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
            view.words("flips_note", **_sides(view, group)),
        )
        squares = [[square(before, after) for after in labels] for before in labels]
        yield Figure(title, "", partial(heat_map, rows=names, columns=names, squares=squares, note=note))


def _headline(view: View, changes: Sequence[Change]) -> Table:
    words, group = view.words, changes[0].delta.group
    sides = _sides(view, group)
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
    words, rows, sides = view.words, list[Row](), _sides(view, changes[0].delta.group)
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
    words, sides = view.words, _sides(view, changes[0].delta.group)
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
    words, changes, pairs = view.words, list(_changes(view)), defaultdict[tuple[str, ...], list[Change]](list)
    for one in changes:
        pairs[*_sides(view, one.delta.group).values(), view.rater(one.delta.group)].append(one)
    has_pairs = len({pair[:2] for pair in pairs}) > 1
    ordered = sorted(changes, key=lambda one: _ORDER.index(one.conclusion))
    findings = [
        found
        for one in ordered[:MOST_DESCRIBED]
        for found in _findings(view, one, _about(view, one, has_pairs))
    ]
    if len(ordered) > MOST_DESCRIBED:
        findings.append(Finding("change", "", view.say("more_changes", count=len(ordered) - MOST_DESCRIBED)))
    counts = {tuple(one.group.items()): one for one in view.results.counts}
    findings += missing_findings(view, list(counts.values()), [one.delta for one in changes])
    judges = words.listed(dict.fromkeys(rater for _, _, rater in pairs))
    findings += [Finding("judge", "", view.say("labelled_by", judge=judges))] * bool(pairs)
    overview, slices, flips = list[Figure](), list[Figure](), list[Figure]()
    for one in ordered[:MOST_FIGURES]:
        about, metric = _about(view, one, has_pairs), words.metric(one.delta.metric)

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
            _about(view, one, has_pairs),
            one.delta,
        )
        for one in ordered[:6]
    ]
    scope = words.listed(
        dict.fromkeys(words("scope", first=first, second=second) for first, second, _ in pairs), 3
    )
    worst = [table._replace(rows=table.rows[:5]) for table in flipped[:1]]
    return Content(scope, tiles, findings, sections, [*headlines, *worst])
