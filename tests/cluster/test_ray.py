import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest
import ray_nodes
from helpers import COMMAND, command, exported, wait_until, write_csv
from labelled_texts import FOODS, labelled, write_labelled

import shijin
from shijin import InputError
from shijin.config import Config
from shijin.options import ScanOptions

pytestmark = pytest.mark.xdist_group("ray")
needs_ray = pytest.mark.skipif(not find_spec("ray"), reason="no ray")
KEYWORDS = "keywords:words.txt"


class Nodes(NamedTuple):
    address: str
    worker: int
    environment: dict


@pytest.fixture(scope="module")
def nodes():
    """They run in a folder of their own, so the relative paths of the tests lead nowhere there."""
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        environment = os.environ | ray_nodes.environment(folder)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [sys.executable, ray_nodes.__file__], cwd=folder, env=environment, **pipes
        ) as ray:
            address, worker = ray.stdout.readline().split()
            yield Nodes(address, int(worker), environment)


@pytest.fixture(autouse=True)
def words_and_texts(scratch_folder_and_no_keys):
    Path("words.txt").write_text("\n".join(FOODS[:3]), encoding="utf-8")
    write_labelled("texts.csv", labelled(600))


def python(code, *arguments, **keywords):
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=300, **keywords
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_ray_is_imported_only_when_asked_for_and_its_absence_is_explained():
    code = f"""
import sys, shijin
shijin.scan("texts.csv", "{KEYWORDS}", "a.csv")
shijin.audit("texts.csv", "{KEYWORDS}", out="out")
assert "ray" not in sys.modules
sys.modules["ray"] = None
try:
    shijin.scan("texts.csv", "{KEYWORDS}", "a.csv", ray="auto")
except shijin.InputError as error:
    print(error)
"""
    assert 'pip install ".[ray]"' in python(code)


def test_a_remote_detector_is_not_scanned_on_ray(server):
    done = command(
        "scan", "texts.csv", "--detector", server.model, "--to", "a.csv", "--ray", "auto", status=2
    )
    assert "--ray is for trained folders" in done.stderr
    assert not server.calls


@needs_ray
def test_an_address_that_is_no_cluster_is_refused(server, monkeypatch):
    monkeypatch.setattr("shijin.cluster.connection.CONNECT_SECONDS", 0.2)
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as silent:
        closed.bind(("127.0.0.1", 0))
        for address, message in {
            f"127.0.0.1:{closed.getsockname()[1]}": "no Ray cluster answers.*refused",
            f"127.0.0.1:{silent.getsockname()[1]}": "no Ray cluster answers.*timed out",
            server.url.split("/")[2]: "not Ray's head",
            **dict.fromkeys(["", "local", "ray://127.0.0.1:1", "127.0.0.1:x"], "takes the HOST:PORT"),
        }.items():
            with pytest.raises(InputError, match=message):
                shijin.scan("texts.csv", KEYWORDS, "a.csv", ray=address)
    assert not Path("a.csv").exists()


@needs_ray
def test_actors_fit_the_nodes():
    from shijin.cluster.job import actors_for

    def actors(detector, nodes, **options):
        return actors_for(Config(ScanOptions, options).detectors(detector)[0], nodes)

    cpus, gpus = [{}, {"CPU": 16.0}, {"CPU": 6.0}], [{"CPU": 8.0, "GPU": 2.0}]
    assert actors(KEYWORDS, cpus + gpus) == (30, 1, 0)
    assert actors("classifier:some/model", cpus) == (5, 4, 0)
    assert actors("classifier:some/model", [{"CPU": 2.0}]) == (1, 2, 0)
    assert actors("classifier:some/model", cpus + gpus) == (2, 1, 1)
    assert actors("classifier:some/model", gpus, precision="int8") == (2, 4, 0)
    with pytest.raises(InputError, match="no node of the cluster offers a CPU"):
        actors(KEYWORDS, [{"GPU": 1.0}])


@needs_ray
def test_an_audit_and_a_neural_scan_use_the_callers_connection(nodes, server):
    from tiny_models import fruit_table, tiny

    server.answer = lambda call: json.dumps({"label": "safe"})
    classifier = f"classifier:{tiny('model', labels=['fine', 'rude'])}#rude"
    detectors = [KEYWORDS, server.model]
    code = f"""
import ray, shijin, shijin.cluster.job
ray.init("{nodes.address}", log_to_driver=False)
assert shijin.scan("{fruit_table(300)}", "{classifier}", "spread.csv", ray="auto").complete
shijin.audit("texts.csv", {detectors}, out="spread", limit=20, ray="auto")
shijin.cluster.job.__version__ = "0.0.0"
shijin.audit("texts.csv", {detectors}, out="spread", limit=20, ray="auto")  # Nothing is left to send.
try:
    shijin.audit("texts.csv", "{KEYWORDS}", out="other", ray="auto")
except shijin.InputError as error:
    print(error)
assert ray.is_initialized()
"""
    needs = f"every worker needs shijin 0.0.0, and this one has {shijin.__version__}."
    assert python(code, env=nodes.environment) == f"On the Ray node 127.0.0.1: {needs}\n"
    assert len(server.calls) == 20
    shijin.scan("fruit.csv", classifier, "here.csv")
    assert Path("spread.csv").read_bytes() == Path("here.csv").read_bytes()
    shijin.audit("texts.csv", detectors, out="here", limit=20)
    assert exported("spread") == exported("here")


@needs_ray
def test_a_node_that_dies_mid_scan_loses_and_repeats_no_row(nodes):
    """It comes last, as it leaves one node."""
    psutil = pytest.importorskip("psutil")
    shijin.train("texts.csv", "detector", forms="none")
    texts = [*(text for text, _ in labelled(600, seed=1)), " "]
    write_csv("big.csv", ["n", "text"], *((n, texts[n % len(texts)]) for n in range(100_000)))
    scan = ["scan", "big.csv", "--detector", "detector", "--explain", "--to"]
    command(*scan, "here.jsonl")
    raylet = psutil.Process(nodes.worker)

    def is_frozen_at_work():
        """A frozen actor keeps its batch, so the scan cannot end before the node does."""
        assert driver.poll() is None, driver.stderr.read()
        for child in raylet.children():
            with suppress(psutil.NoSuchProcess):
                if "MapWorker" in (title := "".join(child.cmdline())) and title.endswith(".submit"):
                    child.suspend()
                    return True
        return False

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [COMMAND, *scan, "spread.jsonl", "--ray", nodes.address], env=nodes.environment, **pipes
    ) as driver:
        try:
            wait_until(is_frozen_at_work, 120)
            for process in (*raylet.children(recursive=True), raylet):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            assert not Path("spread.jsonl").exists()
            out, errors = driver.communicate(timeout=240)
        finally:
            driver.kill()
    assert (driver.returncode, out) == (0, ""), errors
    assert "Traceback" not in errors
    assert Path("spread.jsonl").read_bytes() == Path("here.jsonl").read_bytes()
