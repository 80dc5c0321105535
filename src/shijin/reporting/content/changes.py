"""What changed between a comparison's sides, and that in sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from shijin.analysis.results import Disagreement
from shijin.records import Estimate, Significance
from shijin.reporting.content.common import MOST_NAMED, MOST_TAGS, named
from shijin.reporting.content.evidence import LEVEL, worst_first
from shijin.reporting.content.parts import (
    Finding,
    Group,
    count,
    way_of,
)
from shijin.reporting.content.strata import strata_of
from shijin.reporting.content.view import View, label_column

_WAYS = ("got_worse", "changed", "got_better")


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


def changes_in(view: View) -> Iterator[Change]:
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


def side_names(view: View, group: Group) -> dict[str, str]:
    return {
        "first": view.words.level("model", group["versus"]),
        "second": view.words.level("model", group["model"]),
    }


def about_change(view: View, change: Change, has_pairs: bool) -> str:
    group = change.delta.group
    return view.words.listed(filter(None, [side_names(view, group)["second"] * has_pairs, view.cases(group)]))


def change_findings(view: View, change: Change, about: str, is_one_of_many: bool) -> Iterator[Finding]:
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
    if change.flips and (change.conclusion == "got_worse" or not is_one_of_many):
        ways, column = Counter(way_of(one.worse_by) for one in change.flips), label_column(view.who(group))
        cells = {way: count(ways[way], view.behind(group) | {f"{column}#change": [way]}) for way in _WAYS}
        yield Finding("flips", about, view.say("flipped", total=len(change.flips), **cells))
