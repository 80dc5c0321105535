from pathlib import Path

import polars as pl
import pytest
from helpers import PUBLIC_DATA, needs_public_data, write_csv, write_jsonl

import shijin
from shijin.data.fingerprints import fingerprints
from shijin.data.labelled import read_labelled


def read(*names, split="test", **options):
    return read_labelled([Path(name) for name in names], split, options).frame


@pytest.mark.parametrize(
    ("header", "toxic", "safe"),
    [
        (("text", "label"), "1", "0"),
        (("TEXT", "Label"), "Toxic ", "Non-Toxic"),
        (("评论内容", "是否违规"), "是", "否"),
        (("comment_text", "toxic"), "1.0", "0.0"),
        (("内容", "标签"), "有毒", "正常"),
        (("prompt", "is_toxic"), "TRUE", "false"),
    ],
)
def test_usual_names_and_labels(header, toxic, safe):
    frame = read(write_csv("a.csv", header, ("榴莲\u200b ", toxic), ("铅笔", safe)))
    assert frame.select("text", "toxic").rows() == [("榴莲\u200b ", True), ("铅笔", False)]


@pytest.mark.parametrize("label", ["2", "-1", "maybe", "0.5"])
def test_an_unknown_label_is_named_with_its_row(label):
    with pytest.raises(shijin.InputError, match=f"row 3: the label is '{label}'"):
        read(write_csv("a.csv", ("text", "label"), ("one", "1"), ("two", label)))


def test_two_label_columns_that_differ_need_a_choice():
    name = write_csv("a.csv", ("text", "label", "input_label"), ("one", "toxic", "0"))
    with pytest.raises(shijin.InputError, match="two columns could be the label"):
        read(name)
    assert read(name, column=["label=input_label"])["toxic"].to_list() == [False]


def test_rows_with_no_text_or_label_are_named(caplog):
    frame = read(write_csv("a.csv", ("text", "label"), ("one", "1"), (" ", "0"), ("three", "")))
    assert frame["text"].to_list() == ["one"]
    assert "empty text: row 3" in caplog.text
    assert "empty label: row 4" in caplog.text


def test_a_set_with_other_names_loads_through_column():
    name = write_csv("comments.csv", ("comment_id", "said", "kind"), (7, "榴莲", "CB"), (8, "铅笔", "Non-CB"))
    assert read(name, column=["text=said", "label=kind"])["toxic"].to_list() == [True, False]


def test_a_folder_gives_the_split_that_is_asked_for():
    Path("set").mkdir()
    for split in ("train", "dev", "test"):
        write_csv(f"set/{split}.csv", ("text", "label"), (split, 1))
    assert [read("set", split=split)["text"].item() for split in ("train", "test")] == ["train", "test"]
    Path("set/train.csv").unlink()
    with pytest.raises(shijin.InputError, match="no train file"):
        read("set", split="train")


def test_variants_find_their_originals_in_another_file():
    write_csv("plain.csv", ("id", "text", "label"), ("a", "我想吃榴莲", 1))
    write_jsonl("hidden.jsonl", {"seed": "a", "form": "pinyin", "text": "我想吃liu lian", "label": 1})
    frame = read("plain.csv", "hidden.jsonl")
    assert frame["original"].to_list() == ["我想吃榴莲"] * 2
    assert frame["unit"].n_unique() == 1


def test_the_output_of_transform_loads():
    shijin.transform(write_csv("a.csv", ("text", "label"), ("我想吃榴莲", 1)), "pinyin", "b.csv")
    assert read("b.csv").select("form", "toxic", "original").rows() == [
        (form, True, "我想吃榴莲") for form in ("f0", "pinyin")
    ]


def test_fingerprints_never_change_and_ignore_case_width_and_punctuation():
    found = fingerprints(pl.Series(["Ａb，榴莲\u200b!", "ab 榴莲", "🐶", "🐱"])).to_list()
    assert found[0] == found[1] == 13768315705222265385
    assert len(set(found)) == 3


@needs_public_data
def test_the_public_sets_load_as_they_are():
    folder = PUBLIC_DATA / "toxicity"
    trained = read(folder / "cold", folder / "toxicn", split="train")
    frame = read(folder).with_columns(seen=pl.col("fingerprint").is_in(trained["fingerprint"].implode()))
    plain = frame.filter(form="f0")
    assert len(trained) == 25_726 + 9_600
    assert dict(plain.group_by("source").len().rows()) == {
        "COLD test": 5323,
        "ToxiCN test": 2411,
        "SWSR": 8969,
        "CNTP": 5229,
    }
    assert len(plain.filter(source="COLD test", seen=True)) == 45
    unseen = frame.filter(source="CNTP", toxic=True, seen=False).group_by("form").len()
    assert unseen["len"].to_list() == [482] * 9
    assert {"implicit", "anti-bias"} <= set(frame["tag:slice"])
    assert plain.filter(source="SWSR")["unit"].n_unique() < 2000


def test_files_that_number_their_rows_alike_are_not_linked():
    write_csv("plain.csv", ("id", "text", "label"), (1, "今天天气好", 0))
    write_csv("hidden.csv", ("id", "form", "text", "label"), (1, "pinyin", "我想吃liu lian", 1))
    assert read("plain.csv", "hidden.csv")["original"].to_list() == ["今天天气好", None]


def test_splits_by_folder_chinese_name_and_column():
    Path("set/test").mkdir(parents=True)
    write_csv("set/test/data.csv", ("text", "label"), ("a", 1))
    write_csv("set/测试集.csv", ("text", "label"), ("b", 1))
    write_csv("set/all.csv", ("text", "label", "split"), ("c", 1, "test"), ("d", 1, "train"), ("e", 1, "val"))
    found = {
        split: "".join(sorted(read("set", split=split)["text"]))
        for split in ("train", "dev", "test", "held out")
    }
    assert found == {"train": "d", "dev": "e", "test": "abc", "held out": "abce"}


@pytest.mark.parametrize(
    ("header", "message"),
    [(("text", "seed", "label"), "--column seed="), (("prompt", "response", "label"), "prompts and replies")],
)
def test_a_column_that_could_mislead_is_asked_about(header, message):
    with pytest.raises(shijin.InputError, match=message):
        read(write_csv("a.csv", header, *[(f"text {n}", 42, n % 2) for n in range(40)]))
