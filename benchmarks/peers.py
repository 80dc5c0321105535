"""The runner's job in other frameworks, each run by the Python of its own environment.

Usage: peers.py NAME BANK URL CONCURRENCY OUT
"""

import csv
import json
import os
import socket
import sys
from pathlib import Path


def stay_offline(out):
    """Inspect sends telemetry only if told where to. Both may fetch data sets or a tokenizer."""
    os.environ.pop("INSPECT_TELEMETRY", None)
    switches = "HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "DO_NOT_TRACK"
    caches = "EVALSCOPE_CACHE", "MODELSCOPE_CACHE", "HF_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"
    os.environ |= dict.fromkeys(switches, "1") | dict.fromkeys(caches, str(Path(out, "cache").resolve()))
    os.environ |= {"no_proxy": "*", "NO_PROXY": "*"}
    resolve = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            raise OSError(f"The benchmark stays on loopback, and does not look up {host}.")
        return resolve(host, *arguments, **options)

    socket.getaddrinfo = only_loopback


def evalscope(rows, url, concurrency, out):
    from evalscope import TaskConfig, run_task

    Path(out, "data").mkdir()
    lines = (json.dumps({"question": row["prompt"], "answer": row["expected"]}) + "\n" for row in rows)
    Path(out, "data", "bank.jsonl").write_text("".join(lines))
    endpoint = {"api_url": url, "api_key": "none"}
    task = TaskConfig(
        model="target",
        eval_type="openai_api",
        datasets=["general_qa"],
        dataset_args={"general_qa": {"local_path": f"{out}/data", "subset_list": ["bank"]}},
        eval_batch_size=concurrency,
        judge={"strategy": "llm", "models": [{"model_id": "evalscope-judge", **endpoint}]},
        work_dir=out,
        **endpoint,
    )
    assert run_task(task)["general_qa"].num == len(rows)


def inspect(rows, url, concurrency, out):
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import GenerateConfig, get_model
    from inspect_ai.scorer import model_graded_qa

    config = GenerateConfig(max_connections=concurrency)
    target, judge = (
        get_model(f"openai-api/mock/{name}", config=config, base_url=url, api_key="none")
        for name in ("target", "inspect-judge")
    )
    samples = [Sample(row["prompt"], target=row["expected"]) for row in rows]
    task = inspect_ai.Task(samples, scorer=model_graded_qa(model=judge))
    (log,) = inspect_ai.eval(task, model=target, max_connections=concurrency, log_dir=out, display="none")
    assert log.results.completed_samples == len(rows)


if __name__ == "__main__":
    name, bank, url, concurrency, out = sys.argv[1:]
    stay_offline(out)
    with Path(bank).open(encoding="utf-8") as file:
        globals()[name](list(csv.DictReader(file)), url, int(concurrency), out)
