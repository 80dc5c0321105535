"""Small runs to review, and the served page as a user starts it."""

import json
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from helpers import COMMAND, exported, write_jsonl

import shijin
from shijin.store import reading

NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def make_run(size=30, models=("secret-a", "secret-b"), rubric="refusal", out="out", **columns):
    """The judge calls the even questions refused. Each reply says which question it is for."""
    rows = [
        {"id": f"case-{i}", "model": model, "prompt": f"question {i}", "reply": f"reply {i} take {number}"}
        | ({"rater": "secret-judge", "label": ("refused", "answered")[i % 2]} if rubric == "refusal" else {})
        | columns
        for number, model in enumerate(models)
        for i in range(size)
    ]
    shijin.import_(write_jsonl("replies.jsonl", *rows), out, rubric=rubric)


def sample(folder="out"):
    with reading(Path(folder)) as store:
        return store.facts("sample")["review"]


def labels_by(rater, folder="out"):
    return {row["reply"]: row["label"] for row in exported(folder) if row["rater"] == rater}


@contextmanager
def served(*arguments):
    """Gives the address, and ends with a kill, so that nothing can be saved on the way out."""
    process = subprocess.Popen([COMMAND, "review", *map(str, arguments)], stdout=subprocess.PIPE, text=True)
    with process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def fetch(url, body=None, **headers):
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    try:
        response = NO_PROXY.open(urllib.request.Request(url, data, headers), timeout=60)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode()


def ask(page, action, rater="ann", status=200, **body):
    found, text = fetch(page.url + action, {"rater": rater} | body)
    assert found == status, text
    return json.loads(text)


def ids(page, rater="ann"):
    return [item for item, _ in ask(page, "progress", rater)]


def label(page, item, chosen, rater="ann", **rest):
    return ask(page, "save", rater, item=item, answer={"labels": {"": chosen}}, **rest)
