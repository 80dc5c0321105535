"""A run's figures. Each is drawn only where there are estimates for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from shijin.records import BASELINE, Estimate
from shijin.reporting.charts.heat import Square, square
from shijin.reporting.charts.rows import Stack, stacks
from shijin.reporting.content.common import Series, crossed, ranked
from shijin.reporting.content.evidence import clear_changes, measured, worst_first
from shijin.reporting.content.parts import Figure, Group
from shijin.reporting.content.strata import Stratum, crossings_of, tags_of
from shijin.reporting.content.view import View

MOST_STACKS = 30
MOST_DRAWN_TAGS = 4
MOST_MODELS_APART = 4


def _stacked(
    view: View, title: str, stratum: Stratum, groups: Sequence[tuple[str, Group]], family: str = "rate"
) -> Iterator[Figure]:
    labels, rows = stratum.labels, []
    lead = (
        "negative_rate" if family == "rate" and "negative_rate" in stratum.leads else f"{family}:{labels[0]}"
    )
    for name, group in groups[:MOST_STACKS]:
        if found := view.one(lead, group):
            rows.append(Stack(name, [view.one(f"{family}:{label}", group) for label in labels], found))
    if any(row.lead.n for row in rows):
        badness = {label: stratum.badness[label] for label in labels}
        caption = (
            view.words("first_rows", shown=len(rows), total=len(groups)) if len(groups) > MOST_STACKS else ""
        )
        yield Figure(
            view.titled(title, stratum.group),
            caption,
            partial(stacks, rows=rows, badness=badness, link=partial(view.link, exact=True)),
        )


def _by_model(view: View, stratum: Stratum, metric: str) -> list[Estimate]:
    return worst_first(view.select(metric, stratum.group, "model"), stratum.leads[metric])


def model_figures(view: View, strata: Sequence[Stratum]) -> Iterator[Figure]:
    """The tracks of a metric share a figure, so that a model's two places can be seen together."""
    words, tracks = view.words, defaultdict[tuple[str, int, str], Series](dict)
    for one in strata:
        for metric, direction in list(one.leads.items())[:2]:
            others = {key: value for key, value in one.group.items() if key != "track"}
            title = view.titled(words("by", metric=words.metric(metric), key=words.key("model")), others)
            if len(one.models) > 1:
                tracks[title, direction, metric][words.level("track", one.group["track"])] = _by_model(
                    view, one, metric
                )
    for (title, direction, _), series in tracks.items():
        yield from ranked(view, title, "model", series, direction)
    for one in (one for one in strata if not one.is_control or len(one.models) == 1):
        groups = [
            (words.level("model", found.group["model"]), found.group)
            for found in _by_model(view, one, one.lead[0])
        ]
        yield from _stacked(
            view, words["figure:scores" if "mean" in one.leads else "figure:labels"], one, groups
        )


def _tinted(view: View, direction: int, middle: float, one: Estimate) -> Square:
    return square(view.words, one, (direction or -1) * ((one.value or 0) - middle), view.link(one))


def _heat(view: View, stratum: Stratum, fixed: Group, keys: tuple[str, str]) -> Iterator[Figure]:
    words, (metric, direction) = view.words, stratum.lead
    if whole := measured([view.one(metric, stratum.whole)]):
        title = view.titled(
            words("by", metric=words.metric(metric), key=" × ".join(map(words.key, keys))), stratum.group
        )
        fill = partial(_tinted, view, direction or -1, whole[0].value or 0)
        note = words("heat_note" if direction else "heat_note_plain", overall=words.value(whole[0]))
        yield from crossed(view, title, note, view.select(metric, fixed, *keys), keys, fill)


def _residuals(view: View, stratum: Stratum, keys: tuple[str, str]) -> Iterator[Figure]:
    words, cells = view.words, view.select("residual", stratum.group, *keys)
    clear = [*clear_changes(cells, 1), *clear_changes(cells, -1)]

    def fill(one: Estimate) -> Square:
        mean = [
            words("cell_mean", mean=words.value(found)) for found in measured([view.one("mean", one.group)])
        ]
        return square(words, one, -(one.value or 0), view.link(one), *mean)._replace(is_framed=one in clear)

    title = view.titled(words("table:residual", keys=" × ".join(map(words.key, keys))), stratum.group)
    yield from crossed(view, title, words["residual_note"], cells, keys, fill)


def tag_figures(view: View, strata: Sequence[Stratum]) -> Iterator[Figure]:
    words, maps = view.words, list[Figure]()
    for one in strata:
        metric, direction = one.lead
        if one.is_control and not any(found.value for found in measured([view.one(metric, one.whole)])):
            continue
        tags = tags_of(view, one)[: 2 if one.is_control else MOST_DRAWN_TAGS]
        # Of a tag with very many values, the worst few are mostly noise.
        for tag in (tag for tag in tags if tag == tags[0] or len(view.select(metric, one.whole, tag)) <= 60):
            title = view.titled(words("by", metric=words.metric(metric), key=words.key(tag)), one.group)
            yield from ranked(
                view, title, tag, {"": worst_first(view.select(metric, one.whole, tag), direction)}, direction
            )
        for keys in crossings_of(view, one)[:3]:
            maps += _residuals(view, one, (keys[1], keys[0]))
        if tags and not one.is_control:
            maps += _heat(view, one, one.group, ("model", "mechanism" if "mechanism" in tags else tags[0]))
    yield from maps


def _form_groups(view: View, stratum: Stratum, fixed: Group) -> list[tuple[str, Group]]:
    forms = [one.group["form"] for one in view.select(stratum.lead[0], stratum.whole, "form")]
    return [
        (view.words.level("form", form), fixed | {"form": form})
        for form in sorted(forms, key=lambda form: form != BASELINE)
    ]


def _each_model(view: View, stratum: Stratum) -> dict[str, Group]:
    if 1 < len(stratum.models) <= MOST_MODELS_APART:
        return {
            view.words.level("model", model): stratum.group | {"model": model} for model in stratum.models
        }
    return {"": stratum.whole}


def form_figures(view: View, strata: Sequence[Stratum]) -> Iterator[Figure]:
    words, maps = view.words, list[Figure]()
    for one in (one for one in strata if len(_form_groups(view, one, {})) > 1):
        models, (lead, direction) = _each_model(view, one), one.lead
        if one.is_control:
            for metric, way in one.leads.items():
                title = view.titled(
                    words("by", metric=words.metric(metric), key=words.key("form")), one.group
                )
                series = {name: view.select(metric, group, "form") for name, group in models.items()}
                yield from ranked(view, title, "form", series, way)
            continue
        for name, group in models.items():
            title = (
                words("named_figure", name=name, title=words["figure:by_form"])
                if name
                else words["figure:by_form"]
            )
            yield from _stacked(view, title, one, _form_groups(view, one, group))
        changes = {name: view.select(f"delta:{lead}", group, "form") for name, group in models.items()}
        yield from ranked(view, view.titled(words["table:delta"], one.group), "form", changes, direction)
        for label in one.labels[:2] if "mean" not in one.leads else ():
            groups = _form_groups(view, one, one.whole | {"baseline": label})
            yield from _stacked(
                view, words("figure:transition", label=words.label(label)), one, groups, "transition"
            )
        for tag in tags_of(view, one)[:1]:
            maps += _heat(view, one, one.whole, ("form", tag))
    yield from maps
