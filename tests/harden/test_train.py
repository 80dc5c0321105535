import json
from pathlib import Path

import pytest
from helpers import command, estimate, write_csv
from labelled_texts import labelled, write_labelled

import shijin
from shijin.harden.choose import choose, weights_of

ROWS = labelled(900)


@pytest.fixture
def data():
    write_labelled("test.csv", ROWS[600:])
    return write_labelled("train.csv", ROWS[:600])


def test_train_writes_a_card_and_no_training_text(data):
    assert "Threshold" in command("train", data, "--hold-out", "swap", "--out", "model").stdout
    card = json.loads(Path("model/detector.json").read_bytes())
    assert card["held_out_forms"] == ["swap"]
    assert "pinyin" in card["forms"]
    assert "swap" not in card["forms"]
    assert "n=30, missing=0" in Path("model/MODEL_CARD.md").read_text(encoding="utf-8")
    stored = b"".join(path.read_bytes() for path in Path("model").rglob("*") if path.is_file())
    assert not any(text.encode() in stored for text, _ in ROWS)
    assert estimate(shijin.audit("test.csv", "model", out="out"), "macro_f1").value > 0.95


def test_a_detector_is_replaced_only_on_request(data):
    first = shijin.train(data, "model", forms="none")
    assert shijin.train(data, "model", forms="none") == first
    assert "--overwrite" in command("train", "test.csv", "--out", "model", status=2).stderr
    assert shijin.train("test.csv", "model", forms="none", overwrite=True).files != first.files


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS[1:100:2], [], "one class only"),
        (ROWS[:6], [], "only 3 different toxic texts"),
        (ROWS[:100], ["--false-alarm-rate", "0.001"], "at least 999 different harmless"),
        (ROWS[:100], ["--size", "200"], "takes 100 toxic texts"),
        (ROWS[:100], ["--lora", "4"], "--lora is for --kind llm"),
    ],
)
def test_what_cannot_be_trained_is_said_before_anything_is_written(rows, options, message):
    assert message in command("train", write_labelled("a.csv", rows), *options, "--out", "m", status=2).stderr
    assert not Path("m").exists()


def test_a_damaged_folder_is_named(data):
    shijin.train(data, "model", forms="none")
    files = [path for path in Path("model").rglob("*") if path.is_file() and path.suffix not in ("", ".md")]
    assert len(files) >= 3
    for path in files:
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        with pytest.raises(shijin.InputError, match="damaged"):
            shijin.audit("test.csv", "model", out=f"out-{path.name}")
        path.write_bytes(whole)


def test_aiming_at_a_false_alarm_rate_holds_on_new_texts():
    # A quarter of the labels are flipped, so that no threshold is free of errors.
    noisy = [(text, toxic ^ (n % 8 < 2)) for n, (text, toxic) in enumerate(labelled(2400))]
    shijin.train(write_labelled("train.csv", noisy[:1600]), "model", forms="none", false_alarm_rate=0.05)
    alarms = estimate(
        shijin.audit(write_labelled("test.csv", noisy[1600:]), "model", out="out"), "false_alarm_rate"
    )
    assert 0 < alarms.value < 0.09


def test_no_variant_of_a_held_out_text_is_trained_on(data):
    shijin.transform(data, "pinyin,swap", "variants.csv")
    training, validation, _ = choose([Path("variants.csv")], ["swap"], {})
    assert set(training["form"]) == {"f0", "pinyin"}
    assert len(validation) == 120
    assert not set(training["fingerprint"]) & set(validation["fingerprint"])


def test_the_recipe_of_citd_and_the_balance_of_sources(data):
    write_labelled("made.csv", ROWS[600:700])
    training = choose([Path(data)], [], {"generated": ["made.csv"]}).training
    assert set(training.select("source", "toxic").rows()) == {("made", True), ("train", False)}
    weights, toxic = weights_of(training, "classes"), training["toxic"].to_numpy()
    assert weights[toxic].sum() == pytest.approx(weights[~toxic].sum())

    training = choose([Path(data), Path("made.csv")], [], {}).training
    weights, is_small = weights_of(training, "sources"), (training["source"] == "made").to_numpy()
    assert weights[is_small].sum() == pytest.approx(weights[~is_small].sum())
    assert len(choose([Path(data)], [], {"exclude": [write_labelled("x.csv", ROWS[:100])]}).training) == 450


def test_before_and_after_marks_the_forms_held_out(data):
    Path("words.txt").write_text("榴莲\n香菜\n苦瓜\n臭豆腐", encoding="utf-8")
    arguments = ["--before", "keywords:words.txt", "--hold-out", "pinyin", "--out", "out"]
    assert "pinyin (held out)" in command("before-after", data, "--test", "test.csv", *arguments).stdout
    change = estimate(
        shijin.report("out"), "delta:miss_rate", rater="after", versus="before", forms="held out"
    )
    assert change.high < 0


def test_the_matrix_trains_and_tests_at_equal_size_and_balance():
    by_food = {"榴莲": "a", "香菜": "a", "苦瓜": "b", "臭豆腐": "b", "铅笔": "a", "雨伞": "a"}
    rows = [(t, y, next((s for food, s in by_food.items() if food in t), "b")) for t, y in ROWS]
    assert (
        "by detector and source"
        in command("matrix", write_csv("all.csv", ("text", "label", "source"), *rows), "--out", "out").stdout
    )
    cards = [json.loads(path.read_bytes()) for path in Path("out/detectors").glob("*/detector.json")]
    sizes = {tuple(sum(one[side] for one in card["data"]) for side in ("toxic", "safe")) for card in cards}
    assert (len(cards), len(sizes)) == (3, 1)
    results = shijin.report("out")
    accuracy = {
        (r, s): estimate(results, "accuracy", rater=r, source=s) for r in ("a", "b", "mixed") for s in "ab"
    }
    assert len({one.n for one in accuracy.values()}) == 1
    assert accuracy["a", "a"].value > accuracy["a", "b"].value < accuracy["mixed", "b"].value
