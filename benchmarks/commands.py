"""Time each command and its Python call on a small and a large input, beside a script from baselines.py.

`run` has runner.py, and `scan` has scan.py.
"""

import argparse
import importlib.util
import shutil
import sys
import tomllib
from functools import cache
from pathlib import Path

import inputs
from harness import OUT, SHIJIN, baseline, both, measure, mock, race, scratch, script, shijin

PANDAS, SKLEARN = "pandas and scipy", "scikit-learn"
REPLIES, TEXTS = (1_000, 100_000), (2_000, 30_000)
TRAINED_FORMS = "homophone,traditional,emoji-zh,pinyin,initials,lookalike"

JOBS = {}
SERVED = {}
"""The mock's `url`, and the folder of public `data` that it mirrors."""


def job(unit="", *sizes):
    """A job takes a size. It gives its contestants, and perhaps the folder that they start from."""

    def enter(function):
        JOBS[function.__name__.strip("_").replace("_", "-")] = function, unit, sizes or [0]
        return function

    return enter


@cache
def stored(size, model="old"):
    """The same replies as a run, and as the baselines' database."""
    run, file = f"{model}-{size}", inputs.replies(size, model)
    measure(shijin("import", file, out=run, model="model"))
    measure(baseline("import_", file, f"{run}.db"))
    return run, f"{run}.db"


@cache
def trained():
    """Our detector and scikit-learn's, from the same texts."""
    measure(shijin("train", inputs.labelled(10_000), out="detector"))
    measure(baseline("train", inputs.labelled(10_000), "detector.joblib"))
    return "detector", "detector.joblib"


@job()
def help_(_):
    return {"python -c pass": [sys.executable, "-c", "pass"], "shijin --help": [SHIJIN, "--help"]}


@job("replies", *REPLIES)
def import_(size):
    file = inputs.replies(size)
    return {PANDAS: baseline("import_", file, f"{OUT}/db")} | both("import", file, out=OUT)


@job("replies", *REPLIES)
def judge(size):
    run, database = stored(size)
    return {PANDAS: baseline("judge", database, f"{OUT}/db")} | both("judge", OUT, judge="rules"), run


@job("replies", 10_000, 100_000)
def report(size):
    run, database = stored(size)
    return {PANDAS: baseline("report", database, f"{OUT}/page.html")} | both("report", run)


@job("replies", *REPLIES)
def export(size):
    (run, database), to = stored(size), f"{OUT}/table.csv"
    return {"pandas": baseline("export", database, to)} | both("export", run, to=to)


@job("replies", *REPLIES)
def review(size):
    (run, database), to = stored(size), f"{OUT}/sheet.xlsx"
    return {"pandas": baseline("review", database, to)} | both("review", OUT, to=to), run


@job("replies", *REPLIES)
def compare(size):
    runs, databases = zip(stored(size), stored(size, "new"), strict=True)
    return {PANDAS: baseline("compare", *databases)} | both("compare", *runs)


@job("replies", *REPLIES)
def gate(size):
    (run, database), rule = stored(size), "rate:refused[expected=refuse] >= 0.8"
    return {PANDAS: baseline("gate", database)} | both("gate", run, require=rule)


@job("rows", 1_000, 100_000)
def transform(size):
    file, to = inputs.bank(size), f"{OUT}/table.csv"
    return {"pypinyin": baseline("transform", file, to)} | both("transform", file, forms="pinyin", to=to)


@job("Chinese rows", 1_000, 100_000)
def suite_check(size):
    file = inputs.bank(size, only_chinese=True)
    return {SKLEARN: baseline("suite_check", file)} | both("suite check", file)


@job()
def bundled(_):
    listing = both("suite list") | both("suite show", "teen") | both("data list")
    return listing | both("suite check", ["teen", "teen-multi"])


@job("texts", *TEXTS)
def train(size):
    file = inputs.labelled(size)
    plain = {"shijin train --forms none": shijin("train", file, out=OUT, forms="none")}
    return {SKLEARN: baseline("train", file, f"{OUT}/model")} | plain | both("train", file, out=OUT)


@job("texts", 2_000, 100_000)
def audit(size):
    file, (ours, theirs) = inputs.labelled(size, "test"), trained()
    return {SKLEARN: baseline("audit", file, theirs)} | both("audit", file, detector=ours, out=OUT)


@job("training texts, and a fifth as many to test", 1_000, 10_000)
def before_after(size):
    plain, test = inputs.labelled(size), inputs.labelled(size // 5, "test")
    for file, forms in (plain, TRAINED_FORMS), (test, "zh"):
        measure(shijin("transform", file, forms=forms, to=f"forms-{file}"))
    by_hand = baseline("before_after", plain, f"forms-{plain}", f"forms-{test}")
    return {SKLEARN: by_hand} | both("before-after", plain, test=test, out=OUT)


@job("texts in each of three sources", 1_000, 10_000)
def matrix(size):
    files = [inputs.labelled(size, source) for source in "abc"]
    return {SKLEARN: baseline("matrix", *files)} | both("matrix", files, out=OUT)


@job("domains", 1, 10)
def suite_draft(size):
    only = ",".join(f"D{number + 1:02}" for number in range(size))
    models = {"model": f"drafter@{SERVED['url']}", "judge": f"screener@{SERVED['url']}"}
    return both("suite draft", only=[only], out=OUT, **models)


@job("toxic posts", 100, 5_000)
def redteam_pairs(size):
    url, posts = SERVED["url"], inputs.labelled(2 * size)
    models = f'writer = "writer@{url}"\nchecker = "checker@{url}"'
    Path("task.toml").write_text(f'data = "{posts}"\n[pairs]\n{models}')
    bare = script("bare_loop", inputs.bank(size), url, 64)
    return {"bare aiohttp loop": bare} | both("redteam pairs", "task.toml", out=OUT)


@job("sets", 1, 4)
def data_get(size):
    if not SERVED["data"]:
        return {}
    package = Path(importlib.util.find_spec("shijin").origin).parent
    sets = dict([*tomllib.loads((package / "data/public_sets.toml").read_text("utf-8")).items()][:size])
    for name, one in sets.items():
        for file in one["files"]:
            place = file.get("path") or f"{one['folder']}/{file['name']}"
            copy = Path("mirror", one["repository"], one["commit"], place)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(SERVED["data"] / name / file["name"], copy)
    return both("data get", list(sets), to=OUT, mirror=f"{SERVED['url']}/files")


@job()
def demo(_):
    return both("demo", out=OUT) if importlib.util.find_spec("torch") else {}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"default: all of {', '.join(JOBS)}")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    parser.add_argument("--data", type=Path, help="a folder that `shijin data get` has filled, to mirror")
    arguments = parser.parse_args()
    SERVED["data"] = arguments.data and arguments.data.resolve()
    with scratch():
        Path("mirror").mkdir()
        with mock("--files", "mirror") as SERVED["url"]:
            for name in arguments.jobs or JOBS:
                function, unit, sizes = JOBS[name]
                for size in sizes[: 1 if arguments.small else None]:
                    given = function(size)
                    contestants, start_from = given if isinstance(given, tuple) else (given, None)
                    if contestants:
                        title = f"{name}, {size:,} {unit}" if size else name
                        race(title, contestants, arguments.rounds, start_from)
                    else:
                        print(f"\n{name}: skipped, for want of its data or its extra")


if __name__ == "__main__":
    main()
