"""The built wheel works with only the packages that the base install brings."""

import os
import subprocess
import sys
import zipfile
from importlib.metadata import Distribution, distribution
from pathlib import Path

import pytest
from helpers import ROOT
from labelled_texts import labelled, write_labelled
from packaging.requirements import Requirement


def link_requirements(package, site):
    for wanted in map(Requirement, package.requires or ()):
        if not wanted.marker or wanted.marker.evaluate({"extra": ""}):
            found = distribution(wanted.name)
            for name in {file.parts[0] for file in found.files} - {"..", *os.listdir(site)}:  # noqa: PTH208
                (site / name).symlink_to(found.locate_file(name))
            link_requirements(found, site)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    pytest.importorskip("hatchling")
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True, timeout=300)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(site := folder / "site")
    link_requirements(Distribution.at(next(site.glob("shijin-*.dist-info"))), site)

    def command(line, status=0):
        done = subprocess.run(
            [sys.executable, "-S", "-m", "shijin", *line.split()],  # -S hides the environment's packages.
            env=os.environ | {"PYTHONPATH": str(site)},
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done.stdout + done.stderr

    return command


def test_it_trains_and_audits_and_each_missing_extra_names_its_command(installed):
    rows = labelled(300)
    write_labelled("train.csv", rows[:200]), write_labelled("test.csv", rows[200:])
    installed("train train.csv --out detector")
    assert "pinyin" in installed("audit test.csv --detector detector --forms pinyin --out audit")
    assert "<svg" in Path("audit/report.html").read_text(encoding="utf-8")

    for extra, line, status in (
        ("local", "demo", 2),
        ("local", "train train.csv --kind encoder --out encoder", 2),
        ("ray", "scan test.csv --detector detector --to scanned.csv --ray 127.0.0.1:9", 2),
        ("train", "redteam sft task.toml --out team", 2),
        ("png", "report audit --figures figures", 0),
    ):
        Path("task.toml").write_text('data = "train.csv"')
        assert f'pip install ".[{extra}]"' in installed(line, status)
