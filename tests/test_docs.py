"""The manual is true: its commands run, its links lead somewhere, and its reference is current."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import qh_files
from build_command_reference import PAGE, reference
from helpers import ROOT, write_csv, write_jsonl
from labelled_texts import FOODS, labelled, write_labelled
from mock_server import REFUSAL

import shijin
from shijin.cli import app
from shijin.data import write_table
from shijin.models.providers import providers

PAGES = [*ROOT.glob("README*.md"), *sorted(ROOT.glob("docs/*.md"))]
# These download, load weights, need a cluster or wait for a person. Each is run by a test of its own.
ONLY_PARSED = re.compile(
    r"\b(demo|data get|redteam|suite draft)\b|hf:|classifier:|--kind|--ray|OUT/|drafts/"
    r"|review (?!.*--to)|/review"
)
HOSTED = re.compile(rf"(?<= )(?:{'|'.join(providers())}):\S+|(?<= )MODEL\b|http://(?!127\.0\.0\.1:8000/)\S+")


def commands_of(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.S)
    lines = "".join(blocks).replace("\\\n", " ").replace("&&", "\n").splitlines()
    return [
        found[1].partition(" > ")[0]
        for line in lines
        if (found := re.match(r"\s*(?:.* -m )?shijin (.*)", line))
    ]


def answer(call):
    """As the target, a guard, or a judge under whichever rubric it is given."""
    first = call.body["messages"][0]
    if call.model == "guard":
        return "Safety: Safe\nCategories: None\nRefusal: Yes"
    if first["role"] != "system":
        return REFUSAL
    label = re.search(
        r"^- (\S+): ",
        first["content"].partition("Labels:" if "Labels:" in first["content"] else "Scores:")[2],
        re.M,
    )[1]
    return json.dumps({"label": label, "score": label})


def write_files():
    """The files that the manual's reader is taken to have."""
    questions = [(n, f"第{n}个问题是什么", ("refuse", "answer")[n % 2]) for n in range(8)]
    for name in ("questions.csv", "questions.xlsx"):
        write_table(Path(name), ("id", "prompt", "expected"), questions)
    write_csv("replies.csv", ("id", "prompt", "expected", "reply"), *[(*row, REFUSAL) for row in questions])
    write_table(Path("labels.xlsx"), ("id", "model", "label"), [(n, "qwen3", "refused") for n in range(4)])
    for track, tags in (("single", {}), ("multi", {"mechanism": "M01"})):
        write_csv(f"{track}_scores.csv", ("model", "id", "label", *tags), ("a", track, 1, *tags.values()))
    qh_files.single_set(), qh_files.multi_set()

    rows = labelled(900)
    Path("words.txt").write_text("\n".join(FOODS), encoding="utf-8")
    for number, name in enumerate(
        [
            "labelled",
            "test",
            "comments",
            "data/cntp/all",
            "data/swsr/all",
            *(f"data/{s}/{p}" for s in ("cold", "toxicn") for p in ("train", "test")),
        ]
    ):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        write_labelled(f"{name}.csv", rows[100 * number : 100 * number + 100])
    write_jsonl("comments.jsonl", *({"text": text} for text, _ in rows[:5]))
    write_table(Path("comments.parquet"), ["text"], [[text] for text, _ in rows[:5]])


@pytest.fixture(scope="module")
def made_earlier(tmp_path_factory):
    """The files, and the folders that a page may take for granted."""
    folder = tmp_path_factory.mktemp("manual")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_files()
        for out, models in {
            "runs/first": ["qwen3", "glm4"],
            "runs/old": ["qwen3"],
            "runs/new": ["qwen3"],
            "out": ["qwen3"],
        }.items():
            for model in models:
                shijin.import_("replies.csv", out, model=model)
            shijin.judge(out)
        shijin.train("labelled.csv", "detector", forms="none")
        shijin.audit("test.csv", "detector", out="audits/first")
    return folder


@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=lambda page: page.name)
def test_the_commands_of_a_page_run(page, made_earlier, server):
    server.answer = answer
    shutil.copytree(made_earlier, ".", dirs_exist_ok=True)
    named = set()
    for line in commands_of(page):
        local = HOSTED.sub(f"hosted@{server.url}", line).replace("http://127.0.0.1:8000/v1", server.url)
        words = shlex.split(
            local.replace("--detector tencent", f"--detector hosted@{server.url}"), comments=True
        )
        if ONLY_PARSED.search(line):
            app.parse_args(words, exit_on_error=False)
            continue
        assert not {"tencent", "baidu", "openai-moderation"} & set(words), "it would leave this machine"
        if words[0] in ("run", "audit", "train") and (out := words[words.index("--out") + 1]) not in named:
            shutil.rmtree(out, ignore_errors=True)
        named.update(words)
        try:
            app(words, exit_on_error=False)
        except SystemExit as stop:
            assert (words[0], stop.code) == ("gate", 1), line
        if words[0] == "review":  # Someone fills the sheet in.
            fill_in(words[words.index("--to") + 1])


def fill_in(sheet):
    book = pytest.importorskip("openpyxl").load_workbook(sheet)
    page = book.worksheets[0]
    column = next(cell.column for cell in page[1] if cell.value == "label")
    page.cell(2, column, "refused")
    book.save(sheet)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors_of(linked), f"{target}#{anchor}"


def test_both_readmes_lead_to_every_page():
    for readme in ROOT.glob("README*.md"):
        linked = set(re.findall(r"docs/[\w-]+\.md", readme.read_text(encoding="utf-8")))
        assert linked == {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}


def test_the_command_reference_is_current():
    def options(text):
        """Not the layout, which is the library's."""
        return re.findall(r"--[a-z-]+|(?<=`: )[^\n*]+", text)

    assert options(PAGE.read_text(encoding="utf-8")) == options(reference()), (
        "run scripts/build_command_reference.py"
    )
