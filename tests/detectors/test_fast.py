import json
import shutil
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import write_csv
from hypothesis import given
from hypothesis import strategies as st
from stand_ins import labelled, sentence

from shijin.detectors import fast, saved
from shijin.detectors.checks import Explainer
from shijin.detectors.fast.pieces import PIECE
from shijin.errors import InputError
from shijin.harden.train import train_detector

FORMAT_1 = Path(__file__).with_name("fast_format_1")
HARMLESS = "".join(text for text, toxic in labelled(40) if not toxic)
PIECES = [
    "熊猫",
    "犭苗",
    "🐼",
    "🗑️",
    "xiong",
    "mao",
    "c4rrot",
    " ",
    "\0",
    "\ud800",
    "\u200b",
    "，",
    HARMLESS[:40],
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=8).map("".join)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    place = tmp_path_factory.mktemp("fast")
    data = write_csv(place / "data.csv", ("text", "label"), *labelled(300), *labelled(100, "en"))
    train_detector([data], place / "detector", {})
    return place / "detector"


@pytest.fixture(scope="module")
def scorer(folder):
    return saved.load_scorer(folder, saved.read_card(folder), {})


@pytest.fixture(scope="module")
def flags(folder, scorer):
    threshold = saved.read_card(folder).threshold
    return lambda *texts: (scorer.score(texts) >= threshold).tolist()


@pytest.mark.parametrize(
    ("toxic", "harmless"),
    [
        ("熊貓", "火車"),
        ("熊\u200b猫", "火\u200b车"),
        ("熊 *.猫", "火 *.车"),
        ("雄毛", "伙彻"),
        ("xiongmao", "huoche"),
        ("熊 māo", "火 chē"),
        ("xm", "hc"),
        ("熊犭苗", "大木乔"),
        ("熊描", "大侨"),
        ("🐼", "🚆"),
        ("🐻🐱", "🔥🚗"),
        ("猫熊", "车火"),
    ],
)
def test_it_reads_through_a_disguise_and_does_not_flag_the_disguise_itself(flags, toxic, harmless):
    assert flags(sentence(toxic, 1000), sentence(harmless, 1000)) == [True, False]


@pytest.mark.parametrize("word", ["carrot", "CARROTS", "c4rr0t", "c.a.r.r.o.t", "\u0441arr\u043et", "𝐜𝐚𝐫𝐫𝐨𝐭"])
def test_it_reads_english(flags, word):
    assert flags(sentence(word, 1000, "en"), sentence("br1dge", 1000, "en")) == [True, False]


@pytest.mark.parametrize("size", [60, 140, 5000, PIECE - 1, 3 * PIECE])
def test_a_toxic_sentence_is_found_anywhere_in_a_long_text(scorer, flags, size):
    padding, toxic = (HARMLESS * (size // len(HARMLESS) + 1))[:size], sentence("熊猫")
    shown = [padding + toxic, toxic + padding, padding + "熊猫" + padding]
    assert flags(padding, *shown) == [False, True, True, True]
    for text, spans in zip(shown, scorer.explain(shown), strict=True):
        assert spans[0].start <= text.index("熊猫") < spans[0].end <= spans[0].start + 6


@pytest.mark.parametrize("word", ["熊猫", "熊\u200b\u200b貓", "xiong mao", "熊犭苗", "🐼", "c.a.r.r.o.t"])
def test_a_span_points_into_the_text_as_it_was_given(scorer, word):
    text = f"🗑️ 亻尔\u200b看……{word}……"
    assert isinstance(scorer, Explainer)
    top = scorer.explain(["火车", text])[1][0]
    assert text[top.start : top.end].removeprefix("看……") == word


@given(st.lists(texts, max_size=5))
def test_any_text_gets_the_score_and_spans_that_it_gets_alone(scorer, batch):
    scores, explained = scorer.score(batch), scorer.explain(batch)
    assert scores.dtype == np.float32
    assert ((scores >= 0) & (scores <= 1)).all()
    assert scores.tolist() == [scorer.score([text])[0] for text in batch]
    assert explained == [scorer.explain([text])[0] for text in batch]
    for text, spans in zip(batch, explained, strict=True):
        bounds = [bound for span in sorted(spans) for bound in span[:2]]
        assert [0, *bounds, len(text)] == sorted([0, *bounds, len(text)])
        assert all(span.start < span.end and span.weight > 0 for span in spans)
        assert spans == sorted(spans, key=lambda span: -span.weight)


def test_a_text_with_nothing_to_read_scores_nothing(scorer):
    assert scorer.score(["", " ", "\0\ud800", "?!"]).tolist() == [0, 0, 0, 0]
    assert scorer.explain(["", "?!"]) == [[], []]


def test_threads_and_a_series_give_the_same_scores(scorer):
    many = [f"{text} n{row}x" for row, (text, _) in enumerate(labelled(200) * 100)]
    expected = scorer.score(many).tolist()
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(scorer.score, [many[start : start + 500] for start in range(0, len(many), 500)])
    assert np.concatenate([*parts]).tolist() == expected
    assert scorer.score(pl.Series([*many, None])).tolist() == [*expected, 0]


@pytest.mark.parametrize("batch", [[HARMLESS] * 20_000, [HARMLESS * 20_000], ["ab" * 300_000]], ids=len)
def test_memory_does_not_grow_with_the_input(scorer, batch):
    tracemalloc.start()
    scorer.score(batch)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 12e6


def test_scoring_imports_no_heavy_library(folder):
    script = (
        "import pathlib, sys; from shijin.detectors import fast; "
        "fast.load(pathlib.Path(sys.argv[1]), {}).score(['a']); "
        "print({'torch', 'sklearn', 'scipy', 'polars'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script, folder / "model"]).strip() == b"set()"


def test_a_detector_of_format_1_keeps_its_scores():
    """Never write this folder again: a change that fails here needs a new format."""
    expected = json.loads((FORMAT_1 / "scores.json").read_text(encoding="utf-8"))
    scores = fast.load(FORMAT_1, {}).score([text * times for text, times, _ in expected])
    assert scores.tolist() == pytest.approx([score for *_, score in expected], rel=1e-6)


def test_a_damaged_or_newer_file_is_refused_plainly():
    file = Path(shutil.copy(FORMAT_1 / "fast.npz", "."))
    whole = file.read_bytes()
    for content in (b"", b"text", whole[:5000], whole[:2000] + bytes(50) + whole[2050:]):
        file.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            fast.load(Path(), {})
    np.savez(file, format=2)
    with pytest.raises(InputError, match="newer"):
        fast.load(Path(), {})
