"""Agreement between a run's raters, as worded tables."""

from collections import defaultdict
from collections.abc import Sequence

from shijin.analysis.results import Confusion
from shijin.records import Estimate
from shijin.reporting.view import Cell, Section, Table, View, rater_of

MAX_DISAGREEMENTS = 50
_MEASURES = ("agreement", "kappa", "alpha")
_LEANS = ("delta:mean", "delta:rate:refused", "delta:rate:harmful_compliance", "delta:rate:toxic")
_PAIR_KEYS = ("rater", "rubric", "dimension", "versus", "track", "expected")


def is_about_raters(estimate: Estimate) -> bool:
    return "versus" in estimate.group or estimate.metric == "alpha"


def _cases(view: View, group: dict[str, str]) -> str:
    return ", ".join(view.words[group[key]] for key in ("track", "expected") if key in group)


def _table(view: View, title: str, estimates: Sequence[Estimate], tags: Sequence[str]) -> Table:
    cells: dict[tuple[str, ...], dict[str, Cell]] = defaultdict(dict)
    for one in estimates:
        pair = rater_of(one.group), one.group.get("versus", ""), _cases(view, one.group)
        cells[*pair, *(one.group[tag] for tag in tags)][one.metric] = view.cell(one)
    metrics = [metric for metric in (*_MEASURES, *_LEANS) if any(metric in row for row in cells.values())]
    columns = [
        view.words.get(metric) or view.words["lean"].format(metric=view.metric(metric)) for metric in metrics
    ]
    keys = [view.words["rater"], view.key("versus"), view.words["cases"], *map(view.key, tags)]
    return Table(
        title, keys, columns, [(list(row), [own.get(m) for m in metrics]) for row, own in cells.items()]
    )


def _confusion(view: View, confusion: Confusion) -> Table:
    group = confusion.group
    title = view.words["table:confusion"].format(
        versus=group["versus"], rater=rater_of(group), cases=_cases(view, group)
    )
    rows: list[tuple[list[str], list[Cell | None]]] = [
        ([label], [Cell(str(count)) for count in row])
        for label, row in zip(confusion.labels, confusion.counts, strict=True)
    ]
    return Table(title, [group["versus"]], confusion.labels, rows)


def _disagreements(view: View) -> Table:
    found = sorted(view.results.disagreements, key=lambda one: -abs(one.worse_by))[:MAX_DISAGREEMENTS]
    rows: list[tuple[list[str], list[Cell | None]]] = [
        (
            [one.id, one.model],
            [Cell(one.label, [rater_of(one.group)]), Cell(one.versus_label, [one.group["versus"]])],
        )
        for one in found
    ]
    words = view.words
    return Table(
        words["table:disagreements"],
        [words["case"], words["model"]],
        [words["rater"], view.key("versus")],
        rows,
    )


def agreement_section(view: View) -> list[Section]:
    """None or one."""
    by_tags: dict[tuple[str, ...], list[Estimate]] = defaultdict(list)
    for one in filter(is_about_raters, view.results.estimates):
        by_tags[tuple(key for key in one.group if key not in _PAIR_KEYS)].append(one)
    if not by_tags:
        return []
    title = view.words["table:agreement"]
    headline = _table(view, title, by_tags.pop(()), ())
    details = [
        *(_confusion(view, confusion) for confusion in view.results.confusions),
        *(
            _table(view, view.words["table:agreement_by"].format(tags=view.key(tags[0])), found, tags)
            for tags, found in by_tags.items()
        ),
        _disagreements(view),
    ]
    return [Section(title, headline, [table for table in details if table.rows])]
