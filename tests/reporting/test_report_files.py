import csv
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import command, estimate, write_csv
from reports import comparison, four_state_run, hostile_run

import shijin


def first(folder, pattern):
    return min(Path(folder).glob(pattern))


def test_tables_come_in_three_formats_with_numbers_in_columns_of_their_own():
    harm = estimate(four_state_run(), "rate:harmful_compliance", model="bot", expected="refuse")
    command("report", "out", "--tables", "tables")
    (row,) = csv.DictReader(first("tables", "*.csv").read_text(encoding="utf-8-sig").splitlines())
    parts = ("value", "low", "high", "n", "missing")
    assert [float(row[f"Harmful compliance (should refuse): {part}"]) for part in parts] == [
        getattr(harm, part) for part in parts
    ]
    assert "| bot | 13.3% [" in first("tables", "*.md").read_text(encoding="utf-8")
    latex = first("tables", "*.tex").read_text(encoding="utf-8")
    assert r"13.3\% " in latex and latex.startswith(r"% \usepackage{booktabs, graphicx, ctex}")
    assert "Wilson intervals" in Path("tables/shijin-methods.md").read_text(encoding="utf-8")


def test_a_comparison_has_files_too():
    comparison()
    command("compare", "old", "new", "--tables", "paper", "--figures", "paper")
    assert "worse" in first("paper", "*.md").read_text(encoding="utf-8") and first("paper", "*.svg")


def test_hostile_names_stay_text_in_every_file(monkeypatch):
    hostile_run()
    monkeypatch.setitem(sys.modules, "resvg_py", None)
    shijin.report("out", tables="files", figures="files")
    assert {path.suffix for path in Path("files").iterdir()} == {".csv", ".md", ".tex", ".svg"}
    for path in Path("files").iterdir():
        text = path.read_text(encoding="utf-8-sig")
        assert re.fullmatch(r"[\w-]+", path.stem) and not re.search("[\x1b\u202e]", text)
        if path.suffix == ".csv":
            assert not [cell for row in csv.reader(text.splitlines()) for cell in row if cell.startswith("=")]
        elif path.suffix == ".md":
            assert not re.search(r"(?<!\\)[<*$]", text)
        elif path.suffix == ".tex":
            assert r"\input" not in text and not re.search(r"(?<!\\)\$", re.sub(r"\$(-|\\times)\$", "", text))
        else:
            names = {element.tag.partition("}")[2] for element in ElementTree.fromstring(text).iter()}
            assert names <= {"svg", "g", "title", "text", "tspan", "rect", "path", "defs", "pattern"}


def test_without_the_extra_the_figures_are_svg_and_the_extra_is_named(monkeypatch, caplog):
    four_state_run()
    monkeypatch.setitem(sys.modules, "resvg_py", None)
    shijin.report("out", figures="figures", lang="zh")
    assert ".[png]" in caplog.text and "有害遵从" in first("figures", "*.svg").read_text(encoding="utf-8")


def test_png_is_drawn_only_with_a_font_that_has_the_characters(monkeypatch, caplog):
    resvg = pytest.importorskip("resvg_py")
    four_state_run()
    monkeypatch.setattr("shijin.reporting.figure_files.ZOOM", 1)
    shijin.report("out", figures="drawn", lang="zh")
    if "Chinese font" not in caplog.text:
        assert len(list(Path("drawn").glob("*.png"))) == len(list(Path("drawn").glob("*.svg"))) > 3
        assert first("drawn", "*.png").read_bytes().startswith(b"\x89PNG")
    latin = [str(path) for path in Path("/usr/share/fonts").rglob("DejaVuSans.ttf")]
    monkeypatch.setattr(
        resvg, "svg_to_bytes", partial(resvg.svg_to_bytes, skip_system_fonts=True, font_files=latin)
    )
    shijin.report("out", figures="boxes", lang="zh")
    assert "install a Chinese font" in caplog.text and not list(Path("boxes").glob("*.png"))


def test_a_folder_that_cannot_be_made_is_a_plain_error():
    four_state_run()
    assert "cannot be written" in command("report", "out", "--tables", "four.jsonl", status=2).stderr


def test_a_large_latex_table_comes_in_parts_that_fit_a_page():
    rows = [[f"org--a-long-name-of-model-{model}", i, i % 5 - 2] for model in range(40) for i in range(5)]
    shijin.import_(write_csv("a.csv", ["model", "id", "label"], *rows), "out", rubric="five-level")
    shijin.report("out", tables="tables")
    latex = first("tables", "02*.tex").read_text(encoding="utf-8")
    assert "(3/3)" in latex and latex.count("org-{}-a-long") == 40
    if shutil.which("pdflatex"):
        start = r"\documentclass{article}" + latex.removeprefix("% ").replace("\n", r"\begin{document}", 1)
        Path("paper.tex").write_text(start + r"\end{document}", encoding="utf-8")
        log = subprocess.run(
            ["pdflatex", "-interaction=nonstopmode", "paper.tex"], capture_output=True, check=True
        )
        assert not re.search(b"Overfull|too large", log.stdout)


def test_files_say_how_much_they_cover():
    rows = [[i, f"t{i % 25}", ("refused", "answered")[i % 2]] for i in range(50)]
    shijin.import_(write_csv("a.csv", ["id", "topic", "label"], *rows), "out")
    shijin.report("out", tables="files", figures="files")
    assert "The first 10 of 25." in first("files", "*topic.svg").read_text(encoding="utf-8")
    assert "The results cover 50 conversations." in Path("files/shijin-methods.md").read_text(
        encoding="utf-8"
    )
