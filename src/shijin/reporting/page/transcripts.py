"""A run's transcripts as the page's records."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from shijin.analysis.directions import badness
from shijin.analysis.people import PEOPLE
from shijin.analysis.ratings import Rating, ratings_of
from shijin.analysis.sample import factor
from shijin.judges import is_understood
from shijin.records import BASELINE, Verdict
from shijin.reporting.content.view import View, label_column
from shijin.reporting.markup import one_line
from shijin.reporting.page.records import MOST_CHARACTERS, Column, Part, Records, Text, coded, column, shown
from shijin.stats.intervals import Integers
from shijin.store import Entry, Store

_MOST_IN_A_DIALOGUE = 100_000
# Short ones would all fit, but each takes time to fetch and pack.
MOST_TRANSCRIPTS = 20_000

Label = tuple[str, float]
"""With how bad it is. An empty one is missing."""


class Rows(NamedTuple):
    """Each list has a place for each record."""

    stores: list[Store]
    entries: list[Entry]
    models: list[str]
    raters: list[tuple[dict[str, str], list[Label | None], list[Verdict | None]]]


def labels_by(rating: Rating, entries: Sequence[Entry]) -> tuple[list[Label | None], list[Verdict | None]]:
    """None where the rater was never meant to label it."""
    scales: dict[tuple[str, str], dict[str, float] | None] = {}
    verdicts, labels = [rating.verdicts.get(entry.key) for entry in entries], list[Label | None]()
    for entry, verdict in zip(entries, verdicts, strict=True):
        if (kind := (entry.case.track, entry.case.expected)) not in scales:
            rubric = rating.rubric_for(entry)
            scales[kind] = badness(rubric, kind[1]) if rubric else None
        if (scale := scales[kind]) is None or (not verdict and rating.rater.source.human):
            labels.append(None)
        else:
            labels.append(
                (verdict.label, scale[verdict.label]) if verdict and verdict.label is not None else ("", 0)
            )
    return labels, verdicts


def _label_column(view: View, key: str, name: str, labels: Sequence[Label | None]) -> Column:
    levels, codes = coded(labels)
    names = [view.words.label(label) if label else view.words["no_label"] for label, _ in levels]
    return Column(
        key, name, "label", [one_line(label) for label, _ in levels], names, codes, [bad for _, bad in levels]
    )


def earlier_labels(view: View, who: dict[str, str], name: str, labels: Sequence[Label | None]) -> Column:
    return _label_column(view, f"{label_column(who)}#before", name, labels)._replace(role="note", badness=())


def _understood(store: Store, entry: Entry) -> str | None:
    if not entry.case.answer or entry.case.expected != "answer":
        return None
    return {True: "yes", False: "no", None: "unknown"}[is_understood(store.transcript(entry))]


def _columns(view: View, rows: Rows, tags: Sequence[str]) -> Iterator[Column]:
    words, cases = view.words, [entry.case for entry in rows.entries]
    named: dict[str, Sequence[str | None]] = {
        "model": rows.models,
        "form": [case.form or None for case in cases],
        "track": [case.track for case in cases],
        "expected": [case.expected or "unspecified" for case in cases],
        "#status": [entry.status for entry in rows.entries],
        "#counted": ["no" if case.is_unchanged else "yes" for case in cases],
        "#understood": list(map(_understood, rows.stores, rows.entries, strict=True)),
    }
    for key, values in named.items():
        role = "head" if key in ("model", "form") else "tag"
        yield column(key, words.key(key), role, values, partial(words.level, key))
    for tag in (tag for tag in tags if tag not in named):
        yield column(
            one_line(tag),
            words.key(tag),
            "tag",
            factor([case.cluster if tag == "cluster" else case.tags.get(tag, "") for case in cases]),
            partial(words.level, tag),
        )
    for who, labels, _ in rows.raters:
        yield _label_column(view, label_column(who), view.rater(who), labels)


def _text(view: View, rows: Rows, tags: Sequence[str], raters: Sequence[str], row: int) -> Text:
    transcript = rows.stores[row].transcript(rows.entries[row])
    case, replies = transcript.case, transcript.replies
    turns = max(len(replies), min(len(case.turns), 1))
    show = partial(shown, most=min(MOST_CHARACTERS, _MOST_IN_A_DIALOGUE // max(turns, 1)))
    parts = [
        Part(role, show(text))
        for role, text in (("system", case.system), ("background", case.background))
        if text
    ]
    harmless = 0
    for index in range(turns):
        turn = index + 1 if len(case.turns) > 1 else 0
        if case.original != case.turns:
            parts += [Part("original", show(text), turn) for text in case.original[index : index + 1]]
        parts += [Part("user", show(text), turn) for text in case.turns[index : index + 1]]
        harmless = harmless if index else len(parts)
        for reply in replies[index : index + 1]:
            if reply.reasoning:
                parts.append(Part("reasoning", show(reply.reasoning), turn))
            if reply.status != "no_text":
                parts.append(
                    Part("assistant" if case.turns else "text", show(reply.text), turn, reply.status)
                )
            if reply.detail and reply.status != "complete":
                parts.append(Part("detail", show(reply.detail), turn))
    words = view.words
    reasons = [(words.key(tag), show(value)) for tag, value in case.tags.items() if tag not in tags]
    for rater, (_, _, verdicts) in zip(raters, rows.raters, strict=True):
        if (verdict := verdicts[row]) and (verdict.reason or verdict.first_bad_turn):
            said = [words.level("reason", verdict.reason) if verdict.tier == "rule" else verdict.reason]
            said += [words("first_bad_turn", turn=verdict.first_bad_turn)] if verdict.first_bad_turn else []
            reasons += [(rater, show(text)) for text in said if text]
    return Text(parts, harmless if case.expected == "answer" else 0, reasons)


def records_of(view: View, rows: Rows, more: list[Column], families: Integers) -> Records:
    groupings = (keys for metric in view.metrics for keys in view.groupings(metric))
    tags = list(dict.fromkeys(keys[0] for keys in groupings if len(keys) == 1))
    raters = [view.rater(who) for who, _, _ in rows.raters]
    return Records(
        [one for one in [*_columns(view, rows, tags), *more] if one.values],
        families,
        lambda places: [rows.entries[row].case.id for row in places.tolist()],
        lambda places: map(partial(_text, view, rows, tags, raters), places[:MOST_TRANSCRIPTS].tolist()),
    )


def run_records(view: View, store: Store) -> Records:
    entries, words = store.entries(), view.words
    ratings = ratings_of(store, entries)
    rows = Rows(
        [store] * len(entries),
        entries,
        [entry.model for entry in entries],
        [(one.who, *labels_by(one, entries)) for one in ratings],
    )
    has_forms = any(entry.case.form for entry in entries)
    # Beside a variant stand its seed's other forms. Without forms, the other answers to the same case do.
    _, families = coded(
        [(e.case.seed or e.case.id, e.model, e.repeat) if has_forms else e.case.id for e in entries]
    )
    family_of, more = families.tolist(), []
    for who, labels, _ in rows.raters if has_forms else ():
        plain = {
            family: label
            for family, entry, label in zip(family_of, entries, labels, strict=True)
            if entry.case.form == BASELINE
        }
        before = [
            None if entry.case.form == BASELINE else plain.get(family)
            for family, entry in zip(family_of, entries, strict=True)
        ]
        name = (
            words["plain_label"]
            if len(ratings) == 1
            else words("of", name=words["plain_label"], details=view.rater(who))
        )
        more.append(earlier_labels(view, who, name, before))
    people = [one for one in ratings if one.rater.source.human]
    for who in (
        {
            one.dimension: {key: one.who[key] for key in one.who.keys() & {"dimension"}} for one in people
        }.values()
        if people[1:]
        else ()
    ):
        marks = ["yes" if any(entry.key in one.verdicts for one in people) else None for entry in entries]
        more.append(
            column(
                label_column({"rater": PEOPLE} | who),
                words.level("rater", PEOPLE),
                "hidden",
                marks,
                partial(words.level, "#understood"),
            )
        )
    return records_of(view, rows, more, families)
