"""Write cases as a table that people can edit, and that reads back as the same cases."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from shijin.data.writers import write_table
from shijin.records import Case


def write_cases(path: Path, cases: Sequence[Case], notes: Sequence[Mapping[str, str]] = ()) -> None:
    """`notes` are further cells for each case, which go first. A column that no case fills is left out."""
    most = max(len(case.turns) for case in cases)
    turns = [f"turn {number}" for number in range(1, most + 1)] if most > 1 else ["prompt"]
    rows = [
        {"id": case.id, "system": case.system, "background": case.background}
        | dict(zip(turns, case.turns + ("",) * most, strict=False))
        | {field: getattr(case, field) for field in ("expected", "answer", "cluster", "seed", "form")}
        | case.tags
        for case in cases
    ]
    filled = {name for row in rows for name, cell in row.items() if cell}
    columns = [name for name in dict.fromkeys(name for row in rows for name in row) if name in filled]
    if notes:
        columns = [*notes[0], *columns]
        rows = [{**note, **row} for note, row in zip(notes, rows, strict=True)]
    write_table(path, columns, ([row.get(name, "") for name in columns] for row in rows))
