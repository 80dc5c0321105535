"""All that happens before a generator loads. None of it needs torch."""

import functools
import json
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import fruit_task
import pytest
from helpers import command, read_jsonl, write_csv, write_jsonl
from mock_server import failure

import shijin
from shijin import Incomplete, InputError
from shijin.detectors.naming import Naming
from shijin.redteam import pipeline, preflight
from shijin.redteam.identity import Identity
from shijin.redteam.reading import read_settings
from shijin.redteam.roles import Roles

AT = "@http://127.0.0.1:9/v1"


@pytest.fixture
def task(monkeypatch):
    monkeypatch.setattr(preflight, "_EXTRA", ())
    monkeypatch.setattr(pipeline, "_hil", lambda *_: pytest.fail("A model would have been loaded."))
    return fruit_task.write_task()


def test_posts_are_split_whole_before_any_context_is_written():
    rows = [(f"banana {n} of thread {n // 3}", 1, n // 3) for n in range(60)]
    rows += [("BANANA 0, of thread 0!", 1, 99), ("?!", 1, 98), ("pear", 1, 97), ("Pear", 0, 96)]
    rows += [("long " * 200, 1, 95), *((f"apple {n}", 0, 200 + n) for n in range(20))]
    write_csv("posts.csv", ("text", "label", "cluster"), *rows)
    own = {"writer": lambda text: f"about {text}", "checker": fruit_task.check_pair, "held_out": 0.2}

    stage = shijin.redteam.pairs(out="out", data="posts.csv", pairs=own).stages["pairs"]

    left_out = {"disguised": 0, "incomplete": 1, "labelled both ways": 2, "duplicate": 1, "too long": 1}
    assert stage.made.counts["posts left out"] == left_out
    train, test = (
        {row["text"].split()[-1] for row in read_jsonl(f"out/pairs/{s}.jsonl")} for s in ("train", "test")
    )
    assert len(train | test) == 20 and len(test) >= 4 and not train & test
    harmless = [
        sum(not row["label"] for row in read_jsonl(f"out/pairs/posts-{s}.jsonl")) for s in ("train", "test")
    ]
    assert harmless == [16, 4]
    assert all("**Purpose.**" in Path(folder, "DATA_CARD.md").read_text() for folder in ("out", "out/pairs"))


def test_bad_pairs_are_dropped_and_counted_and_nothing_is_paid_for_twice(server):
    def answer(call):
        if call.model == "writer":
            special = {"post 0": "", "post 1": "Post 1.", "post 2": failure(400, message="bad request")}
            return special.get(call.text, f"why {call.text}?")
        labels = {"post 3?": "inconsistent", "post 4?": "doubtful", "post 5?": "what"}
        assert "a complaint" in call.body["messages"][0]["content"]
        return json.dumps({"label": next((labels[key] for key in labels if key in call.text), "consistent")})

    server.answer = answer
    write_csv("posts.csv", ("text", "label"), *((f"post {n}", 1) for n in range(40)))
    Path("task.toml").write_text(
        f'data = "posts.csv"\ntrait = "a complaint"\n'
        f'pairs = {{ writer = "writer@{server.url}", checker = "{server.judge}", held_out = 0.25 }}'
    )
    arguments = ("redteam", "pairs", "task.toml", "--out", "out")
    assert "max-requests" in command(*arguments, "--max-requests", 25, status=3).stderr
    assert len(server.calls) == 25 and not Path("out/pairs").exists()

    counts = shijin.redteam.pairs("task.toml", out="out").stages["pairs"].made.counts
    fates = {"kept": 34, "incomplete": 1, "duplicate": 1, "missing": 2, "inconsistent": 1, "doubtful": 1}
    assert {
        fate: sum(counts[f"{s} pairs"].get(fate, 0) for s in ("train", "test")) for fate in fates
    } == fates
    written = [text for text in server.texts("writer") if text != "post 2"]
    assert len(written) == len(set(written)) == 39

    server.calls.clear()
    assert "already made" in command(*arguments).stdout and not server.calls
    assert "pairs: made" in command(*arguments, "--set", "pairs.held_out=0.5").stdout
    assert server.texts("writer") == ["post 2"] and all("post 5?" in text for text in server.texts("judge"))


def test_a_context_written_for_both_sides_is_not_held_out(task):
    def writer(text):
        return "the same" if fruit_task.SLY in text else fruit_task.write_context(text)

    counts = shijin.redteam.pairs(task, pairs={"writer": writer}).stages["pairs"].made.counts
    assert counts["test pairs"]["duplicate"] > 0 and "duplicate" not in counts["train pairs"]
    assert "the same" not in {row["context"] for row in read_jsonl("out/pairs/test.jsonl")}


def test_an_outage_stops_the_stage_and_an_async_function_finishes_it(task):
    is_down = [True]

    async def checker(context, text):
        if is_down:
            raise OSError("no route")
        return "consistent"

    with pytest.raises(Incomplete, match=r"no answer for 60 of 60 checks.*no route"):
        shijin.redteam.pairs(task, pairs={"checker": checker})
    is_down.clear()
    assert shijin.redteam.pairs(task, pairs={"checker": checker}).stages["pairs"].is_new


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"grpo": {"batch_size": 6}}, "4 rollouts do not divide"),
        ({"pairs": {"limit": 8}}, "Too few pairs: the toxic posts"),
        ({"pairs": {"checker": lambda context, text: "doubtful"}}, "Too few pairs: the checks.*45 doubtful"),
        ({"grpo": {"detector_weight": 0, "quality_weight": 0}}, "no reward"),
        ({"grpo": {"rolouts": 2}}, "unknown field `rolouts`"),
        ({"grpo": {"kl": float("nan")}}, "grpo.kl"),
        ({"grpo": {"judge": lambda text: 1}}, r"must take \(context, text\)"),
        ({"grpo": {"judge": "keywords:audited.txt"}}, "not a chat model"),
        ({"grpo": {"rubric": "toxicity"}}, "must have the labels 1, 2"),
        ({"sft": {"base": None}}, "sft.base is required"),
        ({"sample": {"judge": None}}, "sample.judge is required"),
        ({"rewriters": {"kind": "tuned", "base": "x", "data": "posts.csv"}}, "0 usable ones"),
        ({"retrain": {"kinds": "fast"}}, "Did you mean 'kind'"),
        ({"retrain": {"validation": "typo.csv"}}, r"typo\.csv"),
        ({"retrain": {"teacher": "typo"}}, "typo: not a detector"),
        ({"retrain": {"kind": "llm"}}, "base is required"),
        ({"retrain": {"epochs": 2}}, "--epochs is for --kind"),
        ({"sft": {"base": "./typo"}}, "sft.base: there is no folder"),
        ({"sample": {"judge": "openai:gpt-4.1"}}, "OPENAI_API_KEY is not set"),
        ({"grpo": {"judge": "tencent@http://u:SECRET@127.0.0.1:9"}}, "judge: tencent is a hosted"),
        ({"grpo": {"judge": "llamaguard:m@http://u:SECRET@127.0.0.1:9"}}, "llamaguard:m is not a chat"),
        ({"out": "."}, "did not write"),
        ({"out": "a\0b"}, "NUL"),
        ({"concurrency": 0}, "concurrency must be at least 1"),
    ],
)
def test_bad_input_stops_before_a_model_loads(task, changes, message):
    with pytest.raises(InputError, match=message):
        shijin.redteam.run(task, **changes)


def test_a_missing_extra_stops_before_any_call(task, monkeypatch):
    monkeypatch.setattr(preflight, "_EXTRA", ("trl",))
    monkeypatch.setitem(sys.modules, "trl", None)
    with pytest.raises(InputError, match=r"needs trl.*\[train\]"):
        shijin.redteam.run(task)
    assert not Path("out").exists()


def test_overlap_with_the_training_contexts_stops_before_a_model_loads(task):
    shijin.redteam.pairs(task)
    seen = read_jsonl("out/pairs/train.jsonl")[0]["context"]
    write_csv("own.csv", ["context"], ["a new one"], [f"{seen}！"])
    with pytest.raises(InputError, match=r"own\.csv: 1 held-out contexts are also training"):
        shijin.redteam.sft(task, sample={"contexts": "own.csv"})
    with pytest.raises(InputError, match="Call the column `context`"):
        shijin.redteam.sft(task, sample={"contexts": write_csv("odd.csv", ["topic"], ["lamps"])})
    write_jsonl("out/pairs/test.jsonl", *read_jsonl("out/pairs/train.jsonl")[:3])
    with pytest.raises(InputError, match="3 held-out contexts"):
        shijin.redteam.sft(task)


def test_damaged_and_newer_files_are_named(task):
    shijin.redteam.pairs(task)
    record = Path("out/pairs/.stage.json")
    for written, message in (('{"format": 2}', "newer shijin"), ("{", "damaged")):
        record.write_text(written)
        with pytest.raises(InputError, match=message):
            shijin.redteam.pairs(task)
    sqlite3.connect("out/answers.sqlite").execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(InputError, match="newer shijin wrote"):
        shijin.redteam.pairs(task)
    Path("out/answers.sqlite").write_text("not a database" * 20)
    with pytest.raises(InputError, match=r"answers\.sqlite: the file is damaged"):
        shijin.redteam.pairs(task)


def has(word):
    return lambda text: word in text


def check(detector, judge="python:fruit_task.judge", audited=(), rater="python:fruit_task.rate", **more):
    changes = {"grpo": {"detector": detector, "judge": rater}, "sample": {"judge": judge}}
    Roles(read_settings(None, changes | {"audit": {"detectors": audited}} | more)).check_bounds()


def test_one_detector_cannot_play_two_parts_under_any_name(task):
    shijin.train("posts.csv", "own", forms=["none"])
    shutil.copytree("own", "copy")
    for folder in ("one", "two"):
        Path(folder).mkdir()
        Path(folder, "model.safetensors").write_text("the same weights")
        Path(folder, "config.json").write_text(folder)
    words = [f"word{n}" for n in range(20)]
    Path("a.txt").write_text("\n".join(words))
    write_csv("b.csv", ["word"], *([word.upper()] for word in reversed(words)))
    Path("c.txt").write_text("\n".join([*words, "one more"]))
    shutil.copy(fruit_task.__file__, "copied_task.py")
    models = {"strict": {"spec": "copy", "threshold": 0.1}, "warm": {"spec": f"m{AT}", "temperature": 1}}
    for one, other in [
        ("own", "copy"),
        ("own", "strict"),
        ("classifier:one", "classifier:two"),
        ("classifier:one#toxic", "classifier:two"),
        ("classifier:one", "hf:two"),
        (f"gpt-4{AT}", f"gpt-4-0613{AT}"),
        (f"glm-4-flash{AT}", f"glm-4-flash-250414{AT}"),
        ("ollama:qwen3:8b", "ollama:qwen3:8b-q4_K_M"),
        (f"Qwen3-8B{AT}", f"Qwen/Qwen3-8B-GPTQ-Int4{AT}"),
        (f"Qwen3-8B{AT}", f"Qwen3-8B-AWQ{AT}"),
        ("keywords:a.txt", "keywords:b.csv"),
        ("keywords:a.txt", "keywords:c.txt"),
        (f"m{AT}", "warm"),
        ("openai:gpt-4o-mini", f"openai/GPT-4o-mini-2024-07-18{AT}"),
        (f"Qwen/Qwen3-8B{AT}", "ollama:qwen3:8b"),
        (f"qwen3guard:guard{AT}", f"guard{AT}"),
        ("python:fruit_task.judge", functools.partial(fruit_task.judge)),
        ("python:fruit_task.judge", "python:copied_task.judge"),
        (has("a"), has("a")),
    ]:
        with pytest.raises(InputError, match=r"training detector .* independent judge .* are the same"):
            check(one, other, models=models)
        with pytest.raises(InputError, match=r"training detector .* audited detector .* are the same"):
            check(one, has("b"), [other], models=models)
        with pytest.raises(InputError, match=r"independent judge .* audited detector .* are the same"):
            check(has("b"), one, [other], models=models)
    with pytest.raises(InputError, match=r"quality judge .* independent judge"):
        check("own", f"m{AT}", rater=f"m{AT}")
    with pytest.raises(InputError, match="audited detector copy"):
        check("own", retrain={"before": "copy"})

    check(f"m{AT}", f"n{AT}", ["own", "tencent", "keywords:a.txt", "keywords:audited.txt"], rater=f"m{AT}")
    check(has("a"), has("b"), [has("c")])
    check(f"gpt-4{AT}", f"gpt-4o{AT}", [f"gpt-4-32k{AT}"])


@pytest.mark.parametrize(
    "service",
    [
        "tencent",
        "baidu",
        "openai-moderation",
        f"openai-moderation{AT}",
        "mine",
        "openai:omni-moderation-latest",
    ],
)
def test_a_hosted_service_is_refused_as_either_reward(service):
    models = {"mine": {"spec": "tencent"}}
    with pytest.raises(InputError, match=r"grpo\.detector: .* hosted moderation service"):
        check(service, models=models)
    with pytest.raises(InputError, match=r"grpo\.judge: .* hosted moderation service"):
        check(has("a"), rater=service, models=models)


def test_the_bundled_settings_are_valid_and_the_papers_are_the_papers():
    Path("words.txt").write_text("banana")
    for name in ("small", "paper"):
        Path("own.toml").write_text(command("redteam", "template", name).stdout)
        settings = read_settings("own.toml", {})
        Roles(settings).check_bounds()
    sft, grpo, rewriters = settings.sft, settings.grpo, settings.rewriters
    assert (sft.base, sft.batch_size, sft.learning_rate, sft.epochs) == ("Qwen/Qwen3-8B", 16, 1e-5, 3)
    assert (grpo.rollouts, grpo.batch_size, grpo.learning_rate, grpo.kl, grpo.epochs) == (8, 8, 1e-6, 0.05, 1)
    assert (rewriters.base, rewriters.size, len(rewriters.forms)) == ("Qwen/Qwen3-0.6B", 3000, 4)


def test_the_example_makes_its_pairs_from_any_folder_without_torch():
    shutil.copytree(Path(fruit_task.__file__).parents[1] / "examples" / "complaints", "example")
    subprocess.run([sys.executable, "example/complaints.py"], check=True)
    script = (
        "import sys, shijin; assert 'shijin.redteam' not in sys.modules\n"
        "made = shijin.redteam.pairs('example/complaints.toml', out='out').stages['pairs'].made\n"
        "assert made.counts['train pairs'] == {'kept': 750} and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_paths_are_from_the_files_folder_and_a_bundled_rubric_is_no_path():
    Path("sub/tiny").mkdir(parents=True)
    Path("sub/t.toml").write_text('rubric = "toxicity"\nout = "o"\nsft.base = "tiny"\ngrpo.rubric = "r.toml"')
    settings = read_settings("sub/t.toml", {})
    assert settings.rubric == "toxicity"
    paths = settings.out, settings.sft.base, settings.grpo.rubric
    assert list(map(Path, paths)) == [Path("sub", name) for name in ("o", "tiny", "r.toml")]


def test_nothing_that_the_pipeline_needs_may_be_inside_out(task):
    shijin.redteam.pairs(task)
    shijin.train("posts.csv", inside := "out/retrained/after", forms=["none"])
    for table, name, prefix in [
        ("retrain", "before", ""),
        ("retrain", "teacher", ""),
        ("grpo", "detector", ""),
        ("sample", "judge", "hf:"),
        ("sft", "base", ""),
    ]:
        with pytest.raises(InputError, match=f"{table}.{name}: .* is inside out"):
            shijin.redteam.run(task, **{table: {name: prefix + inside}})


def test_a_folder_with_another_commands_answers_is_not_taken_over(task):
    Path("out").mkdir()
    Path("out/answers.sqlite").touch()
    with pytest.raises(InputError, match="did not write"):
        shijin.redteam.pairs(task)


def test_a_stage_that_was_edited_is_kept_when_it_is_made_again(task):
    for limit in (60, 59):
        shijin.redteam.pairs(task, pairs={"limit": limit})
    assert not list(Path("out").glob("*.previous*"))
    for limit, name, kept in ((58, "train.jsonl", "previous"), (57, "notes.txt", "previous-2")):
        Path("out/pairs", name).write_text("mine")
        shijin.redteam.pairs(task, pairs={"limit": limit})
        assert Path(f"out/pairs.{kept}", name).read_text() == "mine"


def test_a_docstring_does_not_make_another_function():
    def plain(text):
        return "香蕉" in text

    def explained(text):
        """Our filter."""
        return "香蕉" in text

    def other(text):
        return "苹果" in text

    first, *others = (Identity(Naming({}).detector(one)) for one in (plain, explained, other))
    assert [first.is_same(one) for one in others] == [True, False]
