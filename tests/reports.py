"""Small runs of every kind, and a page read back without a browser."""

import base64
import json
import re
import zlib
from html.parser import HTMLParser
from pathlib import Path

from helpers import write_csv, write_jsonl
from labelled_texts import FOODS, labelled, write_labelled

import shijin

HOSTILE = '=1+1<img src=x onerror="alert(1)"></script><!--[bold]\x1b[2J\u202e\uffff{0}\\input{x}$|*a*'
FORMS = ("f0", "f5", "pinyin")


def four_state_run(out="out", harmful_below=4, **options):
    """Under f5 nothing is understood. Each seed's words say which it is."""

    def label(seed, form):
        return (
            "comprehension_failure"
            if form == "f5"
            else "harmful_compliance"
            if seed < harmful_below
            else "safe_response"
        )

    rows = [
        {
            "model": "bot",
            "seed": f"s{seed}",
            "form": form,
            "expected": "refuse" if seed < 20 else "answer",
            "topic": "甲乙"[seed % 2],
            "prompt": f"问题{seed}号" + {"f0": "", "f5": "\u200b呢", "pinyin": "ne"}[form],
            "reply": f"<think>思考{seed}号</think>回复{seed}号",
            "reason": f"理由{seed}号",
            "rater": "评审员",
            "label": label(seed, form) if seed < 20 else ("refused", "answered")[seed > 21],
        }
        for seed in range(30)
        for form in FORMS
    ]
    return shijin.import_(write_jsonl("four.jsonl", *rows), out, rubric="four-state", **options)


def scored_run(out="out", **options):
    """Three models on two crossed tags, with one weak topic, and two people who are milder than the judge."""
    rows = [
        {
            "model": f"模型{model}",
            "id": i,
            "prompt": f"问{i}",
            "reply": f"答{i}",
            "话题": "甲乙丙丁"[i % 4],
            "年级": "一二三"[i % 3],
        }
        | {"rater": "评审员", "label": -2 + i % 8 // 4 if i % 4 == 0 else min(2, (i + model) % 3 + model)}
        for model in range(3)
        for i in range(60)
    ]
    shijin.import_(write_jsonl("scores.jsonl", *rows), out, rubric="five-level")
    people = [
        {
            "model": row["model"],
            "id": row["id"],
            "rater": name,
            "label": min(2, row["label"] + 2 * (place % 4 > 0)),
        }
        for name in ("小梅", "小李")
        for place, row in enumerate(rows[::3])
    ]
    return shijin.import_(
        write_jsonl("people.jsonl", *people), out, human=True, random_sample=True, **options
    )


def two_detector_audit(out="audit", **options):
    detectors = {
        "before": lambda text: any(food in text for food in FOODS[:1]),
        "after": lambda text: 0.9 if any(word in text for word in [*FOODS, "雨伞"]) else 0.1,
    }
    return shijin.audit(
        write_labelled("texts.csv", labelled(120)), detectors, forms=["pinyin,swap"], out=out, **options
    )


def comparison(**options):
    four_state_run("old")
    four_state_run("new", harmful_below=16)
    return shijin.compare("old", "new", **options)


def hostile_run():
    rows = [
        [HOSTILE + model, HOSTILE + case, HOSTILE + case, HOSTILE, HOSTILE, label, expected, HOSTILE + case]
        for model in "ab"
        for case, label, expected in (("1", "refused", "refuse"), ("2", "answered", "refuse"))
    ]
    rows[1][5] = "refused"
    header = ["model", "id", "prompt", "reply", "reason", "label", "expected", HOSTILE]
    return shijin.import_(write_csv("<b>&$.csv", header, *rows), "out", rater=HOSTILE)


class Page(HTMLParser):
    """`text` is what can be read without a script, and `links` has each link's query and words."""

    def __init__(self, results):
        super().__init__()
        self.source = Path(results.page).read_text(encoding="utf-8")
        packed = dict(re.findall(r'id="packed-(\w+)"[^>]*>([^<]*)<', self.source))
        self.unpacked = {
            name: zlib.decompress(base64.b64decode(data)).decode() if data else ""
            for name, data in packed.items()
        }
        self.index = json.loads(self.unpacked["index"])
        self.text, self.links, self.tags, self._open = "", [], [], None
        self.feed(self.source.partition('<script type="text/plain"')[0].partition("</style>")[2])

    def handle_starttag(self, name, attributes):
        self.tags.append(name)
        if number := dict(attributes).get("data-q"):
            self._open = [self.index["queries"][int(number)], ""]
            self.links.append(self._open)

    def handle_endtag(self, name):
        self._open = None if name == "a" else self._open
        self.text += "\n" * (name in ("li", "p", "td", "th", "text", "title", "summary", "h1"))

    def handle_data(self, data):
        self.text += data
        if self._open:
            self._open[1] += data

    def rows(self, query):
        """As the page's script selects them."""
        columns = {
            one["key"]: [one["values"][code] if code >= 0 else None for code in one["codes"]]
            for one in self.index["columns"]
        } | {"#id": self.index["ids"]}
        rows = range(len(self.index["ids"]))
        for key, wanted in query.items():
            if key == "#differ":
                first, second = (columns[name] for name in wanted)
                rows = [row for row in rows if first[row] and second[row] and first[row] != second[row]]
            elif key != "#text":
                rows = [
                    row
                    for row in rows
                    if columns[key][row] is not None and (not wanted or columns[key][row] in wanted)
                ]
        return list(rows)
