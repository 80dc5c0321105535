"""The sets of a run's transcripts that have figures of their own: a rater's labels of one kind of case."""

from collections import defaultdict
from typing import NamedTuple

from shijin.analysis.directions import badness, leading
from shijin.analysis.people import PEOPLE
from shijin.records import Rubric
from shijin.reporting.content.parts import Group
from shijin.reporting.content.view import View

FIRST_TAGS = ("domain", "mechanism")


class Stratum(NamedTuple):
    group: Group
    models: list[str]
    leads: dict[str, int]
    """The metrics that stand for it. 1 if more is worse, -1 if more is better, 0 if neither."""
    badness: dict[str, float]
    labelled: int
    is_human: bool

    @property
    def whole(self) -> Group:
        """The group of its overall figures: all models pooled, or its only one."""
        return self.group | ({"model": self.models[0]} if len(self.models) == 1 else {})

    @property
    def lead(self) -> tuple[str, int]:
        return next(iter(self.leads.items()))

    @property
    def is_control(self) -> bool:
        return self.group.get("expected") == "answer"

    @property
    def labels(self) -> list[str]:
        """The worst first."""
        return sorted(self.badness, key=lambda label: -self.badness[label])


def strata_of(view: View) -> list[Stratum]:
    people = {PEOPLE, *(one["name"] for one in view.results.manifest["raters"] if one["human"])}
    labels: dict[tuple[tuple[str, str], ...], dict[str, None]] = defaultdict(dict)
    sizes: dict[tuple[tuple[str, str], ...], dict[str, int]] = defaultdict(dict)
    for one in view.results.estimates:
        group = one.group
        if one.metric.startswith("rate:") and "model" in group and len(group) < 7 and not view.tags(group):
            kind = tuple(pair for pair in group.items() if pair[0] != "model")
            labels[kind][one.metric.removeprefix("rate:")] = None
            sizes[kind].setdefault(group["model"], one.n)
    strata = []
    for kind, models in sizes.items():
        group = dict(kind)
        if "versus" in group:
            continue
        first, expected = group | {"model": next(iter(models))}, group.get("expected", "")
        # Results hold no rubric, but its labels, and whether they are scores, settle which way is worse.
        rubric = Rubric("", "", dict.fromkeys(labels[kind], ""), scored=bool(view.one("mean", first)))
        leads = leading(rubric, expected)
        if any(view.one("comprehension", group | {"model": model}) for model in models):
            leads["comprehension"] = -1
        bad, labelled = badness(rubric, expected), sum(models.values())
        strata.append(Stratum(group, list(models), leads, bad, labelled, group["rater"] in people))
    return strata


def foremost(strata: list[Stratum]) -> list[Stratum]:
    """Whose labels speak for each kind of case: a judge before people, a model before the rules, then
    whoever labelled the most, then the latest. Controls come last."""
    kinds: dict[tuple[str | None, ...], list[Stratum]] = defaultdict(list)
    for one in strata:
        kinds[tuple(map(one.group.get, ("track", "expected", "dimension")))].insert(0, one)

    def rank(one: Stratum) -> tuple[bool, bool, bool, bool, int]:
        rater = one.group["rater"]
        return not one.labelled, one.is_human, rater == "rules", rater != PEOPLE, -one.labelled

    return sorted((min(found, key=rank) for found in kinds.values()), key=lambda one: one.is_control)


def tags_of(view: View, stratum: Stratum) -> list[str]:
    """The tags that divide its cases, those with very many values last. `form` is none of them."""
    metric = stratum.lead[0]
    single = [tags[0] for tags in view.groupings(metric) if len(tags) == 1 and tags != ("form",)]
    sizes = {tag: len(view.select(metric, stratum.whole, tag)) for tag in single}
    return sorted(
        (tag for tag, size in sizes.items() if size > 1),
        key=lambda tag: (sizes[tag] > 60, sizes[tag] > 20, tag not in FIRST_TAGS),
    )


def crossings_of(view: View, stratum: Stratum) -> list[tuple[str, ...]]:
    """The pairs of tags in which its cases have residuals, domain by mechanism first."""
    pairs = [keys for keys in view.groupings("residual") if view.select("residual", stratum.group, *keys)]
    return sorted(pairs, key=lambda keys: set(keys) != set(FIRST_TAGS))
