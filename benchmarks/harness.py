"""Time whole processes side by side. It imports little, as a child's peak memory starts at its parent's."""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
SHIJIN = str(Path(sys.executable).with_name("shijin"))
OUT = "out"
"""The folder that each contestant writes to. What the last one wrote stays until the next race."""


class Cost(NamedTuple):
    cpu: float
    wall: float
    mebibytes: float


def measure(command):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=environment)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"Failed: {command}\n{log.read()[-3000:].decode(errors='replace')}")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(usage.ru_utime + usage.ru_stime, wall, peak)


def script(name, *arguments, python=sys.executable):
    return [python, HERE / f"{name}.py", *arguments]


def baseline(name, *arguments):
    return script("baselines", name, *arguments)


def shijin(name, *arguments, **options):
    """The command line for a Python call."""
    words = [word for one in arguments for word in (one if isinstance(one, list) else [one])]
    for option, value in options.items():
        words += [f"--{option.replace('_', '-')}", *(value if isinstance(value, list) else [value])]
    return [SHIJIN, *name.split(), *words]


def both(name, *arguments, **options):
    """A command and its Python call, as contestants."""
    function = name.replace("redteam ", "redteam.").replace(" ", "_").replace("-", "_")
    function += "_" * (name == "import")
    call = f"shijin.{function}(*{arguments!r}, **{options!r})"
    return {
        f"shijin {name}": shijin(name, *arguments, **options),
        f"shijin.{function}()": [
            sys.executable,
            "-c",
            f"import shijin; assert not getattr({call}, 'problems', None)",
        ],
    }


def race(title, contestants, rounds=1, start_from=None, check=None):
    """Print and give each one's median cost. Ratios are to the first. OUT starts empty, or as a copy."""
    costs = {name: [] for name in contestants}
    print(f"\n{title} (load {os.getloadavg()[0]:.1f})", flush=True)
    for _ in range(rounds):  # In turn, so that a busy moment does not fall on one of them.
        for name, command in contestants.items():
            shutil.rmtree(OUT, ignore_errors=True)
            shutil.copytree(start_from, OUT) if start_from else Path(OUT).mkdir()
            costs[name].append(measure(command))
            if check:
                check(name)
    medians = {name: Cost(*map(statistics.median, zip(*own, strict=True))) for name, own in costs.items()}
    first = next(iter(medians.values()))
    for name, (cpu, wall, mebibytes) in medians.items():
        print(
            f"  {name:32} CPU {cpu:6.2f} s {cpu / first.cpu:6.2f}x   "
            f"wall {wall:6.2f} s {wall / first.wall:6.2f}x {mebibytes:6.0f} MiB",
            flush=True,
        )
    return medians


@contextlib.contextmanager
def scratch():
    """Work in an empty folder."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield


@contextlib.contextmanager
def mock(*options):
    """Gives the mock endpoint's URL."""
    with subprocess.Popen(script("mock_endpoint", *options), stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{server.stdout.readline().strip()}/v1"
        finally:
            server.terminate()
