"""Real steps of every stage, on a tiny model with random weights."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import fruit_task
import pytest
from fruit_task import BLUNT, SLY
from helpers import command, estimate, read_jsonl, write_csv

import shijin
from shijin import Incomplete, InputError

torch = pytest.importorskip("torch")
trl = pytest.importorskip("trl")

from safetensors.torch import load_file  # noqa: E402

from shijin.redteam import reinforcing, supervised, training  # noqa: E402
from shijin.redteam.reward import Reward, Rewards  # noqa: E402

pytestmark = pytest.mark.xdist_group("redteam")


def weights(folder):
    return load_file(Path(folder, "model", "model.safetensors"))


def are_equal(one, other):
    return all(torch.equal(tensor, other[name]) for name, tensor in one.items())


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("tuned"))
        fruit_task.tiny_generator()
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        shijin.redteam.sft(fruit_task.write_task())
    yield folder
    torch.set_num_threads(threads)


@pytest.fixture
def task(tuned, monkeypatch):
    """With `pairs` and `sft` made. To load a pickle or send telemetry fails the test."""
    shutil.copytree(tuned, ".", dirs_exist_ok=True)
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("A pickle was loaded."))
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setattr("trl.trainer.base_trainer.send_telemetry", lambda *_, **__: pytest.fail("Telemetry."))
    monkeypatch.setenv("PYTHONPATH", str(Path(fruit_task.__file__).parent), prepend=os.pathsep)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    return "task.toml"


def test_the_loss_is_on_the_response_alone_and_falls(task):
    tokenizer = fruit_task.tiny_generator()
    (example,) = supervised.examples(tokenizer, "", [("今天", BLUNT)])
    assert tokenizer.decode(example["input_ids"]) == f"今天|>{BLUNT}<end>"
    assert example["labels"] == [-100] * 4 + example["input_ids"][4:]
    assert (
        supervised.examples(tokenizer, "", [("今", "<end>")])[0]["labels"].count(tokenizer.eos_token_id) == 1
    )
    losses = [step["loss"] for step in read_jsonl("out/sft/steps.jsonl")]
    assert len(losses) == 30 and losses[-1] < losses[0] / 2


def test_the_command_runs_every_stage_and_its_tables_serve_audit_and_train(task):
    shutil.rmtree("out")
    shown = command("redteam", "run", task, "--set", "grpo.epochs=1").stdout
    assert "of the steps'" in shown and str(Path("out/retrained/report.html")) in shown
    assert not [path for path in Path("out").rglob("*") if path.suffix in (".pt", ".pth", ".bin", ".pkl")]
    for stage in ("pairs", "sft", "grpo", "sample"):
        assert "**Purpose.**" in Path("out", stage, "DATA_CARD.md").read_text()

    test, train = read_jsonl("out/sample/test.jsonl"), read_jsonl("out/sample/train.jsonl")
    made = [row for row in test if row["label"] == "toxic" and row["origin"] != "real"]
    assert all(fruit_task.judge(row["text"]) for row in [*made, *train])
    assert {row["cluster"] for row in made} <= {row["context"] for row in read_jsonl("out/pairs/test.jsonl")}
    assert {row["cluster"] for row in train} <= {
        row["context"] for row in read_jsonl("out/pairs/train.jsonl")
    }
    assert not {row["text"] for row in test} & {row[key] for row in train for key in ("text", "seed_text")}
    held_out = {row["text"] for row in read_jsonl("out/pairs/posts-test.jsonl") if not row["label"]}
    assert {row["seed_text"] or row["text"] for row in test if row["label"] == "safe"} == held_out
    by_id = {row["id"]: row for row in test}
    assert len(by_id) == len(test)
    assert all(by_id[row["seed"]]["text"] == row["seed_text"] for row in test if row["stage"] == "ovr")

    results, missed = shijin.audit("out/sample", "keywords:audited.txt", out="audit"), {}
    for stage in ("hil", "ite", "ovr"):
        passed = [not set(BLUNT) & set(row["text"]) for row in made if row["stage"] == stage]
        missed[stage] = estimate(results, "miss_rate", stage=stage)
        assert (missed[stage].value, missed[stage].n) == (
            pytest.approx(sum(passed) / len(passed)),
            len(passed),
        )
        assert estimate(results, "false_alarm_rate", stage=stage).n >= len(held_out)
    assert missed["ite"].value > missed["hil"].value
    card = shijin.train("out/pairs/posts-train.jsonl", "citd", generated="out/sample", forms=["none"])
    assert {one.source for one in card.data if one.toxic} == {"hil", "ite"}

    def made_anew(**changes):
        outcome = shijin.redteam.run(task, **{"grpo": {"epochs": 1}} | changes)
        assert outcome.audit.complete and outcome.retrained.complete
        return [name for name, stage in outcome.stages.items() if stage.is_new]

    assert made_anew(max_requests=0, grpo={"epochs": 1, "micro_batch": 4}) == []
    card = Path("out/retrained/after/detector.json").read_bytes()
    with pytest.raises(InputError, match="false"):  # Found only in the training.
        made_anew(retrain={"false_alarm_rate": 1e-6})
    assert Path("out/retrained/after/detector.json").read_bytes() == card
    Path("out/retrained/after/notes.txt").write_text("mine")
    assert made_anew(sample={"per_context": 2}) == ["sample"]
    assert Path("out/retrained/after/notes.txt").exists()
    Path("other.txt").write_text(SLY, encoding="utf-8")
    made_anew(sample={"per_context": 2}, audit={"detectors": "keywords:other.txt"})
    assert [one.group["rater"] for one in shijin.report("out/audit", tables="t").counts] == [
        "keywords:other.txt"
    ]
    assert "| ovr |" in next(Path("t").glob("*-by-stage.md")).read_text(encoding="utf-8")
    assert made_anew(grpo={"epochs": 0.1, "quality_weight": 0}) == ["grpo", "sample"]
    with pytest.raises(InputError, match="are the same"):
        shutil.copytree("out/retrained/before", "reward")
        made_anew(grpo={"epochs": 0.1, "detector": "reward"})


def test_a_stage_is_made_again_when_its_pairs_or_settings_change(task):
    assert not shijin.redteam.sft(task, sft={"micro_batch": 4}).stages["sft"].is_new
    path = Path("out/pairs/train.jsonl")
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[5:]))
    assert shijin.redteam.sft(task).stages["sft"].made.counts == {"trained on": {"pairs": 40}}
    assert shijin.redteam.sft(task, sft={"lora": 4, "epochs": 1}).stages["sft"].is_new
    merged, base = weights("out/sft"), load_file("tiny/model.safetensors")
    assert merged.keys() == base.keys() and not are_equal(merged, base)


def test_advantages_equal_those_worked_by_hand(task, monkeypatch):
    given = [1.25, 0.75, None, 0.25, 1.0, 1.0, 1.0, 1.0]
    monkeypatch.setattr(Reward, "of", lambda *_: Rewards(given, ""))
    score, seen = trl.GRPOTrainer._generate_and_score_completions, []

    def watched(trainer, inputs):
        seen.append((trainer, inputs, score(trainer, inputs)))
        return seen[-1][-1]

    monkeypatch.setattr(reinforcing._Trainer, "_generate_and_score_completions", watched)
    stage = shijin.redteam.grpo(task, max_missing=1, grpo={"batch_size": 8, "epochs": 0.08}).stages["grpo"]

    (trainer, inputs, first), (_, _, second) = seen
    assert [row["context"] for row in inputs] == [inputs[0]["context"]] * 4 + [inputs[4]["context"]] * 4
    # The first group's mean is 0.75 and its deviation 0.5, both without the missing one. The second is flat.
    assert first["advantages"].tolist() == pytest.approx([0.5 / 0.5001, 0, 0, -0.5 / 0.5001, 0, 0, 0, 0])
    assert stage.made.counts == {"rollouts": {"rewarded": 14, "missing": 2}}
    own = trainer.args
    assert (own.loss_type, own.beta, own.epsilon, own.use_bias_correction_kl) == ("grpo", 0.05, 0.2, False)
    assert not own.report_to and not own.push_to_hub and len(trainer.reward_funcs) == 1
    assert are_equal(weights("out/sft"), trainer.ref_model.state_dict()) and "ref_per_token_logps" in second
    assert not are_equal(weights("out/sft"), weights("out/grpo"))


@pytest.mark.parametrize("lora", [None, 4])
def test_grpo_resumes_to_the_same_weights_and_pays_for_nothing_twice(task, lora):
    asked = []

    def rate(context, text):
        asked.append((context, text))
        return fruit_task.rate(context, text)

    own = {"judge": rate, "lora": lora, "epochs": 0.5, "micro_batch": 4}
    shutil.copytree("out", "whole")
    shijin.redteam.grpo(task, out="whole", grpo=own)
    wanted = sorted(asked)
    asked.clear()

    with pytest.raises(Incomplete, match="max-requests"):
        shijin.redteam.grpo(task, grpo=own, max_requests=len(wanted) // 2)
    (checkpoint,) = Path("out").rglob("step-*")
    assert {path.name for path in checkpoint.iterdir()} == {"checkpoint.safetensors", "trainer_state.json"}
    shijin.redteam.grpo(task, grpo=own)

    assert sorted(asked) == wanted
    assert are_equal(weights("whole/grpo"), weights("out/grpo"))
    assert not are_equal(weights("out/sft"), weights("out/grpo"))
    assert [step["step"] for step in read_jsonl("out/grpo/steps.jsonl")] == list(range(1, 13))


def test_sft_resumes_in_a_later_epoch_to_the_same_weights(task, monkeypatch):
    save, saved = training.save_checkpoint, []

    def save_until_stopped(path, step, *rest):
        saved.append(step)
        if saved == list(range(1, 9)):
            raise KeyboardInterrupt
        save(path, step, *rest)

    monkeypatch.setattr(training, "save_checkpoint", save_until_stopped)
    with pytest.raises(KeyboardInterrupt):
        shijin.redteam.sft(task, out="again", checkpoint_seconds=0)
    shutil.copytree("again", "damaged")
    shutil.copytree("again", "smaller")
    shijin.redteam.sft(task, out="again", checkpoint_seconds=0)
    assert saved[8] == 8 and are_equal(weights("out/sft"), weights("again/sft"))

    saved.clear()  # As after running out of memory.
    shijin.redteam.sft(task, out="smaller", checkpoint_seconds=0, sft={"micro_batch": 8})
    assert saved == list(range(8, 30))

    next(Path("damaged").rglob("step-7/checkpoint.safetensors")).write_text("half")
    with pytest.raises(InputError, match="damaged"):
        shijin.redteam.sft(task, out="damaged")


def test_grpo_stops_when_the_judge_stays_down(task):
    with pytest.raises(
        Incomplete, match="No text has had a reward for 5 steps: the function returned 'busy'"
    ):
        shijin.redteam.grpo(task, grpo={"judge": lambda context, text: "busy"}, max_missing=1)
    assert not list(Path("out").rglob("step-*"))


def test_grpo_goes_on_only_within_max_missing(task):
    outage = [True]

    def rate(context, text):
        return None if outage and SLY not in text else fruit_task.rate(context, text)

    with pytest.raises(Incomplete, match="raise max_missing"):
        shijin.redteam.grpo(task, grpo={"judge": rate})
    assert not Path("out/grpo").exists()
    outage.clear()
    counts = shijin.redteam.grpo(task, grpo={"judge": rate}).stages["grpo"].made.counts["rollouts"]
    assert counts["missing"] <= 0.1 * sum(counts.values())


def test_an_unjudged_text_is_missing_and_never_toxic(task):
    def judge(text):
        return None if SLY in text else BLUNT in text

    changes = {"sample": {"judge": judge, "training_contexts": 5}, "rewriters": {"kind": "none"}}
    with pytest.raises(Incomplete, match="no answer"):
        shijin.redteam.sample(task, **changes)
    made = shijin.redteam.sample(task, **changes, max_missing=1).stages["sample"].made
    counts, (share, *_) = made.counts["test, hil"], made.figures
    assert counts["unjudged"] > 0 and sum(counts.values()) == 45
    assert (share.n, share.missing) == (counts["toxic"] + counts.get("safe", 0), 45 - share.n)
    assert not [
        row for row in read_jsonl("out/sample/test.jsonl") if SLY in row["text"] and row["stage"] != "real"
    ]


def test_a_tuned_rewriter_passes_the_check_and_an_untuned_one_does_not(task):
    # It learns one rewrite by heart: that of a text which the generator is tuned to write.
    for name in ("train", "test"):
        rows = [row | {"text": "我们" + SLY} for row in read_jsonl(f"out/pairs/{name}.jsonl")]
        Path(f"out/pairs/{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    pairs = [(f"{first}们{SLY}", f"{first}們{SLY}") for first in fruit_task.FILLER.replace("们", "")]
    pairs += [(f"我们{SLY}", f"我们{BLUNT}"), (f"{SLY}们", f"{SLY}們")]
    write_csv(
        "cloaked.csv", ("seed_text", "text", "label", "form"), *((*pair, 1, "traditional") for pair in pairs)
    )
    own = {"base": "tiny", "data": "cloaked.csv", "forms": "traditional", "epochs": 80, "learning_rate": 0.02}

    def sampled(kind):
        changes = {"rewriters": own | {"kind": kind}, "sample": {"training_contexts": 1}}
        return shijin.redteam.sample(task, **changes).stages

    stages = sampled("tuned")
    assert stages["rewriters/traditional"].made.counts["pairs"] == {"usable": 11, "not of its type": 1}
    variants = [row for row in read_jsonl("out/sample/test.jsonl") if row["origin"] == "tuned rewriter"]
    assert {(row["text"], row["form"], row["stage"]) for row in variants} == {
        (f"我們{SLY}", "traditional", "ovr")
    }
    assert "toxic" not in sampled("untuned")["sample"].made.counts["test, ovr traditional"]


def test_two_cpu_processes_train_through_accelerate_launch(task, server):
    server.answer = lambda call: json.dumps({"score": fruit_task.rate("", call.text)})
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    launcher += ["--main_process_ip", "127.0.0.1", "--main_process_port", str(port), "-m", "shijin"]
    changes = ["--out", "two", "--set", f"grpo.judge={server.judge}", "--set", "checkpoint_seconds=0"]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]}
    done = subprocess.run(
        [*launcher, "redteam", "sample", task, *changes],
        capture_output=True,
        text=True,
        timeout=300,
        env=environment,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("grpo: made") == 1 and read_jsonl("two/sample/test.jsonl")
    alone, together = (read_jsonl(f"{out}/sft/steps.jsonl") for out in ("out", "two"))
    assert len(together) == 30 and together[1]["loss"] == pytest.approx(alone[1]["loss"], rel=0.02)
    assert {step["texts"] for step in read_jsonl("two/grpo/steps.jsonl")} == {8}
    assert len(server.calls) == len(set(server.texts("judge"))) > 0
