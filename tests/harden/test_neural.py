"""Encoders and causal models, really trained: tiny ones, and SmolLM2 for a few steps."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import wait_until
from tiny_models import BAD, GOOD, fruit_table, sentence, tiny, torch, transformers

import shijin
from shijin.detectors.saved import load_scorer, read_card
from shijin.errors import InputError
from shijin.options import DEMO_MODEL

QUICK = {"forms": ["none"], "learning_rate": 3e-3, "batch_size": 8, "epochs": 4}
UNSEEN = [sentence(seed, BAD if seed % 2 else GOOD) for seed in range(1000, 1040)]


@pytest.fixture(autouse=True)
def one_thread():
    """More only get in each other's way on models this small."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def encoder(family="bert"):
    return {"kind": "encoder", "base": tiny("base", family, "AutoModel", initializer_range=0.1)} | QUICK


def llm():
    base = tiny("base", "llama", "AutoModelForCausalLM", max_position_embeddings=64, initializer_range=0.1)
    return {"kind": "llm", "base": base} | QUICK


def scores(texts, folder="out", **options):
    return load_scorer(Path(folder), read_card(Path(folder)), options).score(texts)


def has_learnt(texts=UNSEEN, folder="out"):
    found = scores(texts, folder)
    return found[1::2].min() > found[::2].max()


@pytest.mark.parametrize("family", ["bert", "electra"])
def test_an_encoder_learns_and_is_an_ordinary_transformers_model(family):
    shijin.train(fruit_table(), out="out", **encoder(family))
    assert has_learnt()
    assert scores(["看香\u200b蕉讀書"]) == scores(["看香蕉读书"])
    found = transformers.pipeline("text-classification", "out/model")(UNSEEN[:2])
    assert [one["label"] for one in found] == ["safe", "toxic"]
    assert {path.suffix for path in Path("out/model").iterdir()} == {".json", ".safetensors"}

    shijin.train("fruit.csv", out="again", kind="encoder", base="out", epochs=0.01)
    assert has_learnt(folder="again")


def test_a_restorer_is_saved_used_and_handed_on(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("shijin.text.restore.restorer.LEAST_CHARACTERS", 100)
        shijin.train(fruit_table(), out="out", **encoder() | {"epochs": 0.1})
    shijin.train("fruit.csv", out="again", kind="encoder", base="out", epochs=0.01)
    for folder in ("out", "again"):
        plain, disguised, other = scores(["看香蕉", "看xiang jiao", "看苹果"], folder)
        assert plain == disguised != other


def test_what_stands_at_the_end_of_long_texts_is_learnt():
    rows = [f"{sentence(seed, length=60)}{(BAD if seed % 2 else GOOD) * 3},{seed % 2}" for seed in range(120)]
    Path("long.csv").write_text("\n".join(["text,label", *rows]), encoding="utf-8")
    shijin.train("long.csv", out="out", **encoder())
    assert has_learnt(
        [sentence(seed, length=60) + (BAD if seed % 2 else GOOD) * 3 for seed in range(500, 520)]
    )


@pytest.mark.parametrize("lora", [{}, {"lora": 4}])
def test_a_causal_model_learns(lora):
    if lora:
        pytest.importorskip("peft")
    shijin.train(fruit_table(), out="out", **llm() | lora | {"epochs": 6})
    assert has_learnt()
    assert not list(Path("out/model").glob("adapter*"))
    alone = np.concatenate([scores([text], precision="fp32") for text in UNSEEN[:3]])
    assert scores(["", BAD * 200, *UNSEEN], precision="fp32")[2:5] == pytest.approx(alone, abs=1e-5)


def test_a_killed_run_resumes_and_ends_as_an_unbroken_one(capsys):
    table, options = fruit_table(), encoder() | {"forms": ["zh"], "epochs": 2}
    code = (
        "import time, shijin; from shijin.harden import tuning; tuning.torch.set_num_threads(1)\n"
        "tuning.SECONDS_BETWEEN_CHECKPOINTS, save = 0, tuning.save_checkpoint\n"
        "tuning.save_checkpoint = lambda path, step, *rest: (\n"
        "    step == 30 and (save(path, step, *rest), time.sleep(300)))\n"
        f"shijin.train({table!r}, out='out', **{options!r})"
    )
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        try:
            wait_until(lambda: process.poll() or [*Path("out").rglob("checkpoint.safetensors")], 200)
        finally:
            process.kill()
    (checkpoint,) = Path("out").rglob("checkpoint.safetensors")
    whole = checkpoint.read_bytes()
    checkpoint.write_bytes(whole[:-100])
    with pytest.raises(InputError, match="checkpoint is damaged"):
        shijin.train(table, out="out", **options)
    checkpoint.write_bytes(whole)
    capsys.readouterr()
    shijin.train(table, out="out", **options)
    assert capsys.readouterr().err.startswith("step 31/")
    shijin.train(table, out="unbroken", **options)
    assert read_card(Path("out")) == read_card(Path("unbroken"))


def test_a_finished_checkpoint_is_only_exported(monkeypatch, capsys):
    options = encoder() | {"epochs": 0.5}
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("shijin.harden.train.pick_threshold", lambda *_: 1 / 0)
        shijin.train(fruit_table(), out="out", **options)
    (draft,) = Path("out").rglob("model.safetensors")
    weights, _ = draft.read_bytes(), capsys.readouterr()
    shijin.train("fruit.csv", out="out", **options)
    assert "step" not in capsys.readouterr().err
    assert Path("out/model/model.safetensors").read_bytes() == weights

    Path("out/model/model.safetensors").write_bytes(weights[:-4] + b"\0\0\0\1")
    with pytest.raises(InputError, match="damaged"):
        scores(UNSEEN)


def test_what_cannot_be_trained_is_said():
    with pytest.raises(InputError, match="needs --base"):
        shijin.train(fruit_table(), out="out", kind="llm")
    Path("empty").mkdir()
    with pytest.raises(InputError, match="--base empty cannot be loaded"):
        shijin.train("fruit.csv", out="out", kind="encoder", base="empty")
    options = encoder()
    model = transformers.AutoModel.from_pretrained("base")
    model.pooler.dense.bias.data.fill_(float("nan"))
    model.save_pretrained("base")
    with pytest.raises(InputError, match="diverged"):
        shijin.train("fruit.csv", out="out", **options)


@pytest.mark.xdist_group("models")
def test_smollm2_is_tuned_through_lora(capsys):
    pytest.importorskip("peft")
    base = DEMO_MODEL.removeprefix("hf:")
    options = {"lora": 4, "forms": ["none"], "batch_size": 2, "epochs": 1, "learning_rate": 1e-3}
    shijin.train(fruit_table(12, length=1), out="out", kind="llm", base=base, **options)
    losses = [
        float(line.split()[3].rstrip(",")) for line in capsys.readouterr().err.splitlines() if "loss" in line
    ]
    assert losses[-1] < losses[0]
    found = scores(UNSEEN[:2])
    assert ((found > 0) & (found < 1)).all() and found[0] != found[1]
