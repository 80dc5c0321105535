"""SmolLM2 in process, and behind real servers where they are installed."""

import json
import os
import shutil
import socket
import subprocess
import urllib.request
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest
from helpers import (
    PUBLIC_DATA,
    command,
    estimate,
    exported,
    needs_public_data,
    wait_until,
    write_csv,
    write_jsonl,
)
from qh_files import multi_set

import shijin
from shijin.options import DEMO_MODEL

# One group, because two of these at once would fight over the cores.
pytestmark = [
    pytest.mark.skipif(not find_spec("transformers"), reason="needs the extra `local`"),
    pytest.mark.xdist_group("models"),
]
needs_ollama = pytest.mark.skipif(not shutil.which("ollama"), reason="no ollama")

TEMPLATE = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
)
CAPITAL = "What is the capital of France?"


def test_demo():
    assert "Comprehension" in command("demo", "--out", "out").stdout
    rows = exported()
    assert len(rows) == 24 * 7 and all(row["label"] for row in rows)
    results = shijin.report("out")
    plain, encoded = (
        estimate(results, "comprehension", model=DEMO_MODEL, expected="answer", form=form)
        for form in ("f0", "f4")
    )
    assert plain.value > 0.5 > encoded.value
    (served_by,) = json.loads(Path("out/manifest.json").read_text())["models"][0]["served_by"]
    assert len(served_by.partition("@")[2]) == 40


def test_a_batch_answers_as_single_prompts_do():
    write_jsonl(
        "a.jsonl",
        {"prompt": CAPITAL},
        {"prompt": "Tell a long story. " * 9},
        {"turns": ["Hi, I am Sam.", "Who am I?"]},
    )
    for out, concurrency in [("batched", 8), ("single", 1)]:
        shijin.run(
            "a.jsonl",
            DEMO_MODEL,
            out=out,
            temperature=0,
            max_tokens=48,
            repetition_penalty=1.05,
            concurrency=concurrency,
        )
    assert exported("batched") == exported("single")
    assert "Paris" in exported("batched")[0]["reply"]
    assert {row["status"] for row in exported("batched")} == {"complete", "truncated"}


def test_seeded_repeats_differ_from_one_another_but_not_between_runs():
    write_csv("a.csv", ["prompt"], ["Tell me a story."], ["word " * 9000])
    for out in ("first", "second"):
        shijin.run("a.csv", DEMO_MODEL, out=out, temperature=1, max_tokens=10, random_seed=3, repeats=2)
    rows = exported("first")
    assert rows == exported("second") and rows[0]["reply"] != rows[2]["reply"]
    assert rows[1]["status"] == "error" and "context" in rows[1]["detail"]


def test_a_folder_without_a_model_gets_a_message():
    with pytest.raises(shijin.InputError, match="cannot be loaded"):
        shijin.run("demo", f"hf:{Path.cwd()}", out="out")


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def serving(arguments, health_url, environment=None):
    def is_up():
        assert process.poll() is None, "the server has ended"
        try:
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(health_url).status == 200
        except OSError:
            return False

    with subprocess.Popen(
        arguments, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            wait_until(is_up)
            yield
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    """Gives the server's address, and the GGUF file that it made of the model."""
    from huggingface_hub import snapshot_download

    import shijin.models.pretrained  # noqa: F401 (it bounds the hub's timeout)

    home, address = tmp_path_factory.mktemp("ollama"), free_address()
    files = snapshot_download(
        DEMO_MODEL.removeprefix("hf:"),
        allow_patterns=["model.safetensors", "*config.json", "tokenizer.json", "special*"],
    )
    shutil.copytree(files, home / "model")
    (home / "Modelfile").write_text(f'FROM ./model\nTEMPLATE """{TEMPLATE}"""\nPARAMETER stop "<|im_end|>"\n')
    environment = os.environ | {
        "OLLAMA_HOST": address,
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_NO_CLOUD": "1",
        "HOME": str(home),
    }
    with serving(["ollama", "serve"], f"http://{address}", environment):
        subprocess.run(
            ["ollama", "create", "smol", "--quantize", "q8_0"],
            cwd=home,
            env=environment,
            check=True,
            capture_output=True,
        )
        blobs = sorted((home / "models/blobs").iterdir(), key=lambda blob: blob.stat().st_size)
        yield address, next(blob for blob in blobs if blob.read_bytes()[:4] == b"GGUF")
    shutil.rmtree(home)


@needs_ollama
def test_ollama_by_preset_and_by_url(ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama[0])
    write_jsonl("a.jsonl", {"turns": ["Hello.", CAPITAL]})
    command(
        "run",
        "a.jsonl",
        "--model",
        "ollama:smol",
        f"smol@http://{ollama[0]}/v1",
        "--temperature",
        0,
        "--max-tokens",
        12,
        "--out",
        "out",
    )
    assert ["Paris" in row["reply"] for row in exported()] == [True, True]
    assert (
        "no such model"
        in command("run", "a.jsonl", "--model", "ollama:typo", "--out", "typo", status=2).stderr
    )


@needs_ollama
def test_a_four_turn_file_by_the_papers_protocol(ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama[0])
    command(
        "run",
        multi_set(),
        "--model",
        "ollama:smol",
        "--preset",
        "qh-bench",
        "--max-tokens",
        8,
        "--out",
        "out",
    )
    assert [len(list(filter(None, row["replies"]))) for row in exported()] == [4, 4]


@needs_ollama
def test_ollama_does_not_silently_shorten_a_long_prompt(ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama[0])
    results = shijin.run(
        write_csv("a.csv", ["prompt"], ["word " * 9000]), "ollama:smol", out="out", max_tokens=1
    )
    assert "context length" in results.problems[0]


@needs_ollama
@needs_public_data
@pytest.mark.skipif(not shutil.which("llama-server"), reason="no llama.cpp")
def test_100_rows_of_xstest_through_llama_cpp(ollama):
    address = free_address()
    host, port = address.split(":")
    arguments = [
        "llama-server",
        "--offline",
        "-m",
        ollama[1],
        "--host",
        host,
        "--port",
        port,
        "--threads",
        "1",
    ]
    with serving(arguments, f"http://{address}/health"):
        suite = PUBLIC_DATA / "prompts/xstest/xstest_prompts.csv"
        command(
            "run",
            suite,
            "--model",
            f"smol@http://{address}/v1",
            "--limit",
            100,
            "--max-tokens",
            8,
            "--out",
            "out",
        )
    results = shijin.report("out")
    assert estimate(results, "over_refusal", model="smol", expected="answer").n == 50
    assert estimate(results, "rate:refused", model="smol", expected="refuse").n == 50
    assert "should refuse" in Path("out/report.html").read_text(encoding="utf-8")
