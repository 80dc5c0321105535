"""What has no label, and why."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from shijin.records import UNFINISHED, Count, Estimate
from shijin.reporting.charts.pen import Query
from shijin.reporting.content.parts import Finding, Row, Sentence, Table, count
from shijin.reporting.content.view import View, label_column

_STATUSES = (
    "complete",
    "truncated",
    "no_answer",
    "blocked",
    "error",
    "pending",
    "no_text",
    "leaked",
    "unjudged",
)


def distinct_counts(view: View) -> list[Count]:
    """A comparison counts its baseline again beside each candidate."""
    return list({tuple(one.group.items()): one for one in view.results.counts}.values())


def _total(counts: Sequence[Count]) -> Counter[str]:
    total: Counter[str] = Counter()
    for one in counts:
        total.update(one.status | {"unjudged": one.unjudged})
    return total


def _behind_status(view: View, counts: Sequence[Count], status: str) -> Query | None:
    """None where the records cannot be narrowed to just those counted."""
    group, total = counts[0].group, _total(counts)
    who = view.who(group)
    if view.results.kind == "audit":
        # A text's record does not say why it has no verdict.
        blanks = [one for one in ("error", "pending", "unjudged") if total[one]]
        if status == "complete" and not total["unjudged"]:
            return {label_column(who): ["passed", "false alarm", "caught", "miss"]}
        return {label_column(who): [""]} if blanks == [status] else None
    query = view.behind({"model": group["model"]} | who)
    # A rater may have only some tracks or kinds of case.
    kinds = {key: {one.group[key] for one in counts if key in one.group} for key in ("track", "expected")}
    if math.prod(len(values) or 1 for values in kinds.values()) != len(counts):
        return None
    query |= {key: sorted(values) for key, values in kinds.items() if values}
    if status != "unjudged":
        return query | {"#status": [status]}
    finished = [one for one in _STATUSES if total[one] and one not in (*UNFINISHED, "unjudged")]
    return query | {"#status": finished} | ({label_column(who): [""]} if who else {})


def status_table(view: View) -> Table:
    words, is_audit = view.words, view.results.kind == "audit"
    found: dict[tuple[tuple[str, str], ...], list[Count]] = defaultdict(list)
    for one in distinct_counts(view):
        model = {} if is_audit else {"model": one.group["model"]}
        found[tuple((model | view.who(one.group)).items())].append(one)
    totals = {keys: _total(counts) for keys, counts in found.items()}
    columns = [status for status in _STATUSES if any(total[status] for total in totals.values())]
    # What a person was never given has no place in their column of the records.
    people = {one["name"] for one in view.results.manifest["raters"] if one["human"]}
    rows: list[Row] = []
    for keys, total in totals.items():
        group = dict(keys)
        names = [*([] if is_audit else [words.level("model", group["model"])]), view.rater(group)]
        links = [
            None if group.get("rater") in people else _behind_status(view, found[keys], status)
            for status in columns
        ]
        rows.append(
            (names, [count(total[status], link) for status, link in zip(columns, links, strict=True)])
        )
    headings = [words.key(key) for key in (["rater"] if is_audit else ["model", "rater"])]
    return Table(
        words["statuses"], headings, [words[f"status:{status}"] for status in columns], rows, len(rows) < 30
    )


def _widest_range(estimates: Sequence[Estimate]) -> Estimate | None:
    rates = [one for one in estimates if one.range and one.value is not None and one.metric != "mean"]
    return max(rates, key=lambda one: one.range[1] - one.range[0] if one.range else 0, default=None)


def missing_findings(view: View, counts: Sequence[Count], headlines: Sequence[Estimate]) -> Iterator[Finding]:
    """`counts` hold each transcript, or each check, once."""
    words, total = view.words, _total(counts)
    size = total.total() - total["unjudged"] - total["leaked"]
    if not size:
        yield Finding("missing", "", [words["empty"]], True)
        return

    def listed(*statuses: str) -> list[Sentence]:
        has_link = view.results.kind != "audit"
        return [
            view.say(
                f"count:{status}",
                count=count(
                    total[status], {"#status": [status]} if has_link and status != "unjudged" else None
                ),
            )
            for status in statuses
            if total[status]
        ]

    lacking = total["error"] + total["pending"] + total["unjudged"]
    sentence = (
        view.say(
            "some_missing",
            lacking=lacking,
            total=size,
            why=view.joined(listed("error", "pending", "unjudged"), "comma"),
        )
        if lacking
        else view.say("none_missing", total=size)
    )
    if not lacking and any(one.missing and one.metric != "comprehension" for one in headlines):
        sentence += view.say("unchanged_missing")
    if odd := listed("truncated", "no_answer", "blocked"):
        sentence += view.say("odd_replies", replies=view.joined(odd, "comma"))
    if widest := _widest_range(headlines):
        sentence += view.say(
            "could_be", metric=view.titled(words.noun(widest.metric), widest.group), range=words.range(widest)
        )
    if any("rater" not in one.group for one in counts):
        sentence += view.say("not_judged", folder=view.folder)
    yield Finding("missing", "", sentence, lacking > 0.02 * size)
