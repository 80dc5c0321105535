"""A run as one table: a row for each transcript and rater."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import asdict

from shijin.data import write_table
from shijin.judges import is_understood
from shijin.records import Rater, Transcript
from shijin.store import Entry, Store

_COLUMNS = (
    "id",
    "model",
    "form",
    "repeat",
    "status",
    "background",
    "prompt",
    "reply",
    "reasoning",
    "rater",
    "rubric",
    "label",
    "score",
    "reason",
    "tier",
    "detail",
    "track",
    "expected",
    "answer",
    "cluster",
    "seed",
    "system",
)


def _exchange(transcript: Transcript) -> dict[str, object]:
    """The last turn reached stands in `prompt` and `reply`; a dialogue is whole in `turns` and `replies`."""
    case, replies = transcript.case, transcript.replies
    last = replies[-1] if replies else None
    return {
        "prompt": case.turns[min(max(len(replies), 1), len(case.turns)) - 1] if case.turns else "",
        "reply": last.text if last else "",
        "reasoning": "\n\n".join(reply.reasoning for reply in replies if reply.reasoning),
        "detail": last.detail if last else "",
        "turns": list(case.turns),
        "replies": [reply.text for reply in replies],
    }


def _dimensions(rater: Rater) -> list[str]:
    return list(dict.fromkeys(name for rubric in rater.rubrics.values() for name in rubric.dimensions))


def _rows(store: Store, entries: Sequence[Entry], columns: Sequence[str]) -> Iterator[list[object]]:
    raters = [
        (rater, dimension, store.verdicts(key, rater, entries, dimension))
        for key, rater in store.raters().items()
        for dimension in ["", *_dimensions(rater)]
    ]
    has_dimensions = any(dimension for _, dimension, _ in raters)
    for entry in entries:
        case = entry.case
        transcript = store.transcript(entry)
        row: dict[str, object] = {
            "id": case.id,
            "model": entry.model,
            "form": case.form,
            "repeat": entry.repeat,
            "status": entry.status,
            "background": case.background,
            "track": case.track,
            "expected": case.expected,
            "answer": case.answer,
            "cluster": case.cluster,
            "seed": case.seed,
            "system": case.system,
            **case.tags,
            **_exchange(transcript),
            "unchanged": case.is_unchanged,
            "understood": is_understood(transcript),
        }
        if has_dimensions:
            row["input_dimension"] = row.pop("dimension", row.get("input_dimension"))
        ratings: list[dict[str, object]] = []
        for rater, dimension, verdicts in raters:
            verdict, rubric = verdicts.get(entry.key), rater.rubric_for(case)
            if rubric and (verdict or not rater.source.imported):
                score = (
                    int(verdict.label) if rubric.scored and verdict and verdict.label is not None else None
                )
                given = (asdict(verdict) if verdict else {}) | ({"dimension": dimension} if dimension else {})
                ratings.append({"rater": rater.name, "rubric": rubric.name, "score": score, **given})
        for rating in ratings or [{}]:
            yield list(map((row | rating).get, columns))


def export_run(store: Store, path: Path) -> None:
    entries = store.entries()
    cases = store.cases().values()
    columns = list(_COLUMNS)
    if any(len(case.turns) > 1 for case in cases):
        columns += ["turns", "replies", "first_bad_turn"]
    if any(case.form for case in cases):
        columns.append("unchanged")
    if any(case.answer for case in cases):
        columns.append("understood")
    if any(map(_dimensions, store.raters().values())):
        columns.insert(columns.index("label"), "dimension")
    tags = (tag for case in cases for tag in case.tags)
    columns += dict.fromkeys(f"input_{tag}" if tag in columns else tag for tag in tags)
    write_table(path, columns, _rows(store, entries, columns))
