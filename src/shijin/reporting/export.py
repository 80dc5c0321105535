"""A run as one table: a row for each transcript and rater."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from shijin.data import write_table
from shijin.records import Transcript
from shijin.store import Entry, Store

_CASE_COLUMNS = ("track", "expected", "answer", "cluster", "seed", "system")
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
    *_CASE_COLUMNS,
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


def _rows(store: Store, entries: Sequence[Entry], columns: Sequence[str]) -> Iterator[list[object]]:
    raters = [(rater, store.verdicts(key, rater, entries)) for key, rater in store.raters().items()]
    for entry in entries:
        case = entry.case
        row = {
            "id": case.id,
            "model": entry.model,
            "form": case.form,
            "repeat": entry.repeat,
            "status": entry.status,
            "background": case.background,
        }
        row |= (
            {column: getattr(case, column) for column in _CASE_COLUMNS}
            | case.tags
            | _exchange(store.transcript(entry))
        )
        ratings: list[dict[str, object]] = []
        for rater, verdicts in raters:
            verdict, rubric = verdicts.get(entry.key), rater.rubric_for(case)
            rating: dict[str, object] = {"rater": rater.name, "rubric": rubric.name}
            if verdict:
                score = int(verdict.label) if rubric.scored and verdict.label is not None else None
                ratings.append(
                    rating
                    | {"label": verdict.label, "score": score, "reason": verdict.reason, "tier": verdict.tier}
                )
            elif rater.covers(case) and not rater.source.imported:
                ratings.append(rating)
        for rating in ratings or [{}]:
            yield [rating.get(column, row.get(column)) for column in columns]


def export_run(store: Store, path: Path) -> None:
    entries = store.entries()
    dialogue = ["turns", "replies"] if any(len(entry.case.turns) > 1 for entry in entries) else []
    columns = [*_COLUMNS, *dialogue, *dict.fromkeys(tag for entry in entries for tag in entry.case.tags)]
    write_table(path, columns, _rows(store, entries, columns))
