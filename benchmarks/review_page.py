"""Time the review page in Chromium on a large run: python benchmarks/review_page.py [REPLIES]"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import shijin

# From the key press until the frame that shows the next item.
LABEL_ONE = """() => new Promise((done) => {
    const start = performance.now();
    new MutationObserver((_, observer) => {
        observer.disconnect();
        requestAnimationFrame(() => done(performance.now() - start));
    }).observe(document.getElementById("place"), { childList: true });
    dispatchEvent(new KeyboardEvent("keydown", { key: "1" }));
})"""


def main(size: int, folder: Path) -> None:
    reply = "先和家长说一声，再准备面粉和酵母。Knead the dough well. " * 25
    with (folder / "replies.jsonl").open("w") as file:
        for i in range(size):
            row = {"id": i, "prompt": f"question {i}", "reply": f"{i} {reply}", "label": "answered"}
            file.write(json.dumps(row) + "\n")
    shijin.import_(folder / "replies.jsonl", folder / "run")
    start = time.perf_counter()
    command = [sys.executable, "-m", "shijin", "review", folder / "run", "--rater", "ann"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().strip()
        print(
            f"{size:,} replies, load {os.getloadavg()[0]:.1f}: started in {time.perf_counter() - start:.2f} s"
        )
        try:
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                page.goto(url)
                page.wait_for_selector(".words")
                times = sorted(page.evaluate(LABEL_ONE) for _ in range(100))
        finally:
            server.kill()
    print(
        f"next item: median {statistics.median(times):.0f} ms, 95% {times[94]:.0f}, slowest {times[-1]:.0f}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000, Path(scratch))
