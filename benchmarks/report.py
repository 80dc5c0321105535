"""Time `shijin report`, and its page in Chromium: python benchmarks/report.py [REPLIES ...]"""

import json
import random
import shutil
import sys
import time
from itertools import pairwise, product
from pathlib import Path

from harness import both, measure, race, scratch, shijin

REPLY_CHARACTERS = 600
TAGS = {"domain": 10, "mechanism": 10, "age": 3, "channel": 5} | {f"tag{n}": 8 + 4 * n for n in range(8)}
FORMS = ("f0", "f3", "f5", "pinyin")


def write_replies(path: Path, size: int) -> None:
    """Replies of random words, which compress no better than real ones. Five models, in four forms."""
    draw = random.Random(0)
    words = ["".join(chr(0x4E00 + draw.randrange(3000)) for _ in range(2)) for _ in range(5000)]
    sentences = ["".join(draw.choices(words, k=7)) + "。" for _ in range(50_000)]
    with path.open("w", encoding="utf-8") as file:
        for seed in range(size // 20):
            tags, prompt = (
                {tag: f"{tag} {draw.randrange(values)}" for tag, values in TAGS.items()},
                draw.choice(sentences),
            )
            for model, form in product(range(5), FORMS):
                row = {
                    "model": f"model {model}",
                    "seed": seed,
                    "form": form,
                    "label": draw.choice([-2, -1, 0, 1, 1, 2, 2, 2]),
                }
                row["prompt"] = prompt + {"f0": "", "f5": "\u200b"}.get(form, form)
                row["reply"] = "".join(draw.choices(sentences, k=REPLY_CHARACTERS // 15))
                file.write(
                    json.dumps(row | tags | {"reason": draw.choice(sentences)}, ensure_ascii=False) + "\n"
                )


def time_page(path: Path) -> str:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def now() -> tuple[float, float]:
            metrics = {one["name"]: one["value"] for one in tools.send("Performance.getMetrics")["metrics"]}
            return time.perf_counter(), metrics["ProcessTime"]

        marks = [now()]
        page.goto(path.as_uri())
        page.evaluate("new Promise(requestAnimationFrame)")
        marks.append(now())
        page.get_by_text("Browse and search").dispatch_event("click")
        page.wait_for_selector("article")
        marks.append(now())
        page.fill("input[type=search]", "not in any reply")
        page.wait_for_selector("article", state="detached")
        marks.append(now())
        kept = int(page.get_attribute("#packed-texts", "data-kept"))
    opened, listed, searched = (
        f"{end[0] - start[0]:.2f} s (CPU {end[1] - start[1]:.2f})" for start, end in pairwise(marks)
    )
    return f"opens in {opened}, first click {listed}, first search {searched}, {kept:,} texts"


def main(size: int) -> None:
    write_replies(Path("replies.jsonl"), size)
    measure(shijin("import", "replies.jsonl", rubric="five-level", out="run"))
    race(f"{size:,} replies", both("report", "run"), rounds=3 if size <= 10_000 else 1)
    page = Path("run/report.html").resolve()
    print(f"  {page.stat().st_size / 1e6:.1f} MB, {time_page(page)}")


if __name__ == "__main__":
    for replies in map(int, sys.argv[1:] or [10_000, 100_000]):
        with scratch():
            main(replies)
