"""A report's tables as Markdown, LaTeX and CSV files."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from shijin.data import write_table
from shijin.files import replacing
from shijin.records import Estimate, has_chinese
from shijin.reporting.content import content_of, methods
from shijin.reporting.content.parts import Cell, Table
from shijin.reporting.content.view import View
from shijin.reporting.wording import Words

LATEX_ROWS, LATEX_COLUMNS = 15, 6
_PARTS = ("value", "low", "high", "n", "missing")
# The colon, the at sign and the dot after www would make a link of an address.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~$&#!@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "×": r"$\times$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "κ": r"$\kappa$", "α": r"$\alpha$"}
)


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def _latex(text: str) -> str:
    signed = re.sub(r"(?<![\w-])-(?=\d)", "$-$", text.translate(_LATEX))
    return re.sub("-(?=-)", "-{}", signed)  # Two hyphens would be set as a dash.


def _lines(
    table: Table, escape: Callable[[str], str], figure: Callable[[Estimate], str]
) -> Iterator[list[str]]:
    def written(cell: Estimate | Cell | None) -> str:
        return figure(cell) if isinstance(cell, Estimate) else escape(cell.text if cell else "")

    yield [escape(name) for name in [*table.keys, *table.columns]]
    yield from ([*map(escape, keys), *map(written, cells)] for keys, cells in table.rows)


def _as_markdown(words: Words, table: Table) -> str:
    head, *rows = _lines(table, _markdown, words.in_full)
    rule = ["---"] * len(table.keys) + ["---:"] * len(table.columns)
    return f"## {_markdown(table.title)}\n\n" + "".join(
        f"| {' | '.join(row)} |\n" for row in [head, rule, *rows]
    )


def _latex_figure(words: Words, one: Estimate) -> str:
    lines = rf"{_latex(words.figure(one))}\\\scriptsize {_latex(words.sizes(one))}"
    return r"\begin{tabular}[t]{@{}r@{}}" + lines + r"\end{tabular}"


def _latex_float(words: Words, table: Table) -> str:
    head, *rows = (" & ".join(row) + r" \\" for row in _lines(table, _latex, partial(_latex_figure, words)))
    lines = [
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{_latex(table.title)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * len(table.keys)}{'r' * len(table.columns)}}}",
        *(r"\toprule", head, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _as_latex(words: Words, table: Table) -> str:
    """A float cannot break across pages, so a large table comes in parts that each fit on one."""
    parts = [
        table._replace(
            columns=table.columns[left : left + LATEX_COLUMNS],
            rows=[
                (keys, cells[left : left + LATEX_COLUMNS])
                for keys, cells in table.rows[top : top + LATEX_ROWS]
            ],
        )
        for left in range(0, len(table.columns), LATEX_COLUMNS)
        for top in range(0, len(table.rows), LATEX_ROWS)
    ]
    if parts[1:]:
        parts = [
            one._replace(title=f"{one.title} ({number}/{len(parts)})") for number, one in enumerate(parts, 1)
        ]
    # LaTeX holds only so many floats back.
    body = "\n\\clearpage\n".join(_latex_float(words, part) for part in parts)
    return f"% \\usepackage{{booktabs, graphicx{', ctex' * has_chinese(body)}}}\n{body}\n"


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
    """Whole, however long, and with the methods as a file of their own."""
    tables = (table for section in content_of(view).sections for table in section.tables)
    for number, table in enumerate(tables, 1):
        stem = stem_of(number, table.title)
        write_file(folder / f"{stem}.md", _as_markdown(view.words, table))
        write_file(folder / f"{stem}.tex", _as_latex(view.words, table))
        _write_csv(folder / f"{stem}.csv", table)
    write_file(folder / "shijin-methods.md", "\n\n".join(map(_markdown, methods.paragraphs(view))) + "\n")
