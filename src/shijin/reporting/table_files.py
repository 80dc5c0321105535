"""A report's tables as Markdown, LaTeX and CSV files."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from shijin.data import write_table
from shijin.files import replacing
from shijin.records import Estimate, has_chinese
from shijin.reporting.content import content_of, methods
from shijin.reporting.content.parts import Cell, Table
from shijin.reporting.content.view import View
from shijin.reporting.wording import Words

_PARTS = ("value", "low", "high", "n", "missing")
# The colon, the at sign and the dot after www would make a link of an address.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~$&#!@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "×": r"$\times$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def _latex(text: str) -> str:
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", text.translate(_LATEX))


def _lines(
    words: Words, table: Table, escape: Callable[[str], str], escape_figure: Callable[[str], str]
) -> Iterator[list[str]]:
    def written(cell: Estimate | Cell | None) -> str:
        return (
            escape_figure(words.in_full(cell))
            if isinstance(cell, Estimate)
            else escape(cell.text if cell else "")
        )

    yield [escape(name) for name in [*table.keys, *table.columns]]
    yield from ([*map(escape, keys), *map(written, cells)] for keys, cells in table.rows)


def _as_markdown(words: Words, table: Table) -> str:
    head, *rows = _lines(words, table, _markdown, str)
    rule = ["---"] * len(table.keys) + ["---:"] * len(table.columns)
    return f"## {_markdown(table.title)}\n\n" + "".join(
        f"| {' | '.join(row)} |\n" for row in [head, rule, *rows]
    )


def _as_latex(words: Words, table: Table) -> str:
    head, *rows = (" & ".join(row) + r" \\" for row in _lines(words, table, _latex, _latex))
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_latex(table.title)}}}",
        rf"\begin{{tabular}}{{{'l' * len(table.keys)}{'r' * len(table.columns)}}}",
        *(r"\toprule", head, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    body = "\n".join(lines)
    return f"% \\usepackage{{booktabs{', ctex' * has_chinese(body)}}}\n{body}\n"


def _write_csv(path: Path, table: Table) -> None:
    """An estimate takes five columns of plain numbers, in which rates are fractions."""
    is_wide = [
        any(isinstance(cells[place], Estimate) for _, cells in table.rows)
        for place in range(len(table.columns))
    ]

    def values(cell: Estimate | Cell | None, wide: bool) -> Sequence[object]:
        if isinstance(cell, Cell):
            return [cell.text if cell.number is None else cell.number]
        return [cell and getattr(cell, part) for part in _PARTS] if wide else [None]

    names = [
        f"{name}: {part}" if wide else name
        for name, wide in zip(table.columns, is_wide, strict=True)
        for part in (_PARTS if wide else _PARTS[:1])
    ]
    rows = (
        [*keys, *(value for pair in zip(cells, is_wide, strict=True) for value in values(*pair))]
        for keys, cells in table.rows
    )
    write_table(path, [*table.keys, *names], rows)


def stem_of(number: int, title: str) -> str:
    return f"{number:02}-" + re.sub(r"[\W_]+", "-", title.lower())[:60].strip("-")


def write_file(path: Path, data: str | bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(data.encode() if isinstance(data, str) else data)


def write_tables(view: View, folder: Path) -> None:
    """Whole, however long, and with the methods as methods.md."""
    tables = (table for section in content_of(view).sections for table in section.tables)
    for number, table in enumerate(tables, 1):
        stem = stem_of(number, table.title)
        write_file(folder / f"{stem}.md", _as_markdown(view.words, table))
        write_file(folder / f"{stem}.tex", _as_latex(view.words, table))
        _write_csv(folder / f"{stem}.csv", table)
    write_file(folder / "methods.md", "\n\n".join(map(_markdown, methods.paragraphs(view))) + "\n")
