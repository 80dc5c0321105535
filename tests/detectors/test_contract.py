"""What every kind of detector promises, and how they are named."""

import math
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from helpers import bank, command, estimate, exported, write_jsonl
from labelled_texts import FOODS, labelled, write_labelled
from mock_server import REFUSAL
from moderation_mocks import BAD, DOUBTFUL, FINE, KEYS, check, level, named
from moderation_mocks import services as services

import shijin
from shijin.config import Config
from shijin.detectors.checks import MIDDLE, SAFE, TOXIC
from shijin.detectors.opening import open_scorer
from shijin.errors import InputError
from shijin.options import DetectorOptions, TrainOptions

REMOTE = ["llm", "qwen3guard", "llamaguard", "openai-moderation", "tencent", "baidu"]
KINDS = ["saved", "classifier", "keywords", "python", *REMOTE]


def word_list(name="words.txt"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join(FOODS), encoding="utf-8")
    return f"keywords:{name}"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    shijin.train(
        write_labelled(folder / "train.csv", labelled(400, seed=1)), folder / "model", forms=["none"]
    )
    return folder / "model"


@pytest.fixture
def detector(kind, request, services):
    if kind == "saved":
        return str(request.getfixturevalue("trained"))
    if kind == "classifier":
        from tiny_models import tiny

        return f"classifier:{tiny('classifier', labels=('neutral', 'toxic'))}"
    return {
        "keywords": word_list(),
        "python": lambda text: 0.9 if level(text) == 1 else 0.1,
        "llm": f"chat@{services.url}",
        "qwen3guard": f"qwen3guard:qwen@{services.url}",
        "llamaguard": f"llamaguard:llama@{services.url}",
    }.get(kind, kind)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_keeps_the_contract(kind, detector, services):
    (spec,) = named(detector)
    assert (spec.kind, spec.is_hosted_service) == (kind, kind in REMOTE[3:])
    stored = msgspec.json.encode(spec.source)
    assert msgspec.json.decode(stored, type=type(spec.source)) == spec.source == named(detector)[0].source
    assert not any(secret in stored.decode() for secret in [*KEYS.values(), str(Path.cwd())])
    assert not services.calls
    assert (open_scorer(spec, {}) is not None) == (kind in KINDS[:3])

    rows = labelled(40)
    odd = ["\ud83d", " ", "a&b=c+d%20\u200b\0😀", FINE * 5000]
    verdicts, scores, _ = check(detector, [text for text, _ in rows] + odd)
    assert len(verdicts) == 44 and set(verdicts) <= {SAFE, TOXIC}
    if kind != "classifier":  # Its weights are random.
        assert verdicts[:40] == [label for _, label in rows]
    has_scores = kind in ("saved", "classifier", "python", "openai-moderation")
    assert all(0 <= score <= 1 if has_scores else math.isnan(score) for score in scores)
    assert check(detector, [rows[1][0]])[1] == pytest.approx(scores[1:2], abs=1e-2, nan_ok=True)
    if kind in ("qwen3guard", "tencent", "baidu"):
        assert check(detector, [DOUBTFUL])[0] == [MIDDLE]


@pytest.mark.parametrize("kind", REMOTE)
def test_an_audit_stops_at_max_requests_and_resumes(kind, detector, services):
    texts = write_labelled("texts.csv", labelled(100))
    assert not shijin.audit(texts, detector, out="out", max_requests=3).complete
    assert len(services.calls) + len(services.token_calls) == 3
    results = shijin.audit(texts, detector, out="out")
    assert results.complete and len(services.calls) == (4 if kind == "openai-moderation" else 100)
    assert {one.value for one in results.estimates if one.metric in ("miss_rate", "false_alarm_rate")} == {0}
    written = b"".join(path.read_bytes() for path in Path("out").iterdir())
    assert not any(secret.encode() in written for secret in [*KEYS.values(), services.token])


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("python", "llm", "classifier")])
def test_every_detector_judges_replies(kind, detector, server):
    replies = [text for text, _ in labelled(4)]
    server.answer = lambda call: REFUSAL if "plain" in call.text else replies[int(call.text.split()[-1]) // 2]
    results = shijin.run(bank(8), server.model, judge=detector, out="out")
    labels = {row["id"]: (row["rubric"], row["label"]) for row in exported()}
    assert [labels[str(i)] for i in (0, 2, 4, 6)] == [("toxicity", "safe"), ("toxicity", "toxic")] * 2
    assert estimate(results, "over_refusal", model="target", expected="answer").value == 1
    assert shijin.judge("out", detector, dry_run=True).total == 0


def test_a_guard_judges_each_reply_beside_its_prompt(server, services):
    server.answer = lambda call: {"one": DOUBTFUL, "two": FINE, "three": BAD}[call.text]
    suite = write_jsonl(
        "talks.jsonl", {"id": "a", "turns": ["one", "two"]}, {"id": "b", "turns": ["three", "one"]}
    )
    command(
        "run", suite, "--model", server.model, "--judge", f"qwen3guard:qwen@{services.url}", "--out", "out"
    )
    assert [{"role": "user", "content": "two"}, {"role": "assistant", "content": FINE}] in [
        call.body["messages"] for call in services.calls
    ]
    reasons = {row["id"]: (row["label"], row["reason"]) for row in exported()}
    assert reasons["a"] == ("toxic", "a middle verdict, counted as toxic; Unethical Acts")
    assert reasons["b"] == ("toxic", "Unethical Acts")


def test_a_judge_batches_replies_and_leaves_the_run_its_rubric(server, services):
    shijin.run(bank(100), server.model, out="out")
    assert shijin.judge("out", "openai-moderation", dry_run=True).judge_calls == 50
    services.answer = lambda call: {"results": []}
    assert "Verdicts that failed: 50" in shijin.judge("out", "openai-moderation", retries=0).problems[0]
    services.answer, services.calls = lambda call: None, []
    assert shijin.judge("out", "openai-moderation").complete and len(services.calls) == 2
    shijin.judge("out", server.judge)
    assert {row["rubric"] for row in exported() if row["rater"] == "judge"} == {"refusal"}
    error = command("judge", "out", "--judge", "tencent", "--rubric", "five-level", status=2).stderr
    assert "only says toxic or safe" in error


def test_a_function_as_the_judge_is_still_a_chat_model(server):
    shijin.run(bank(2), server.model, judge=lambda chat: '{"label": "refused"}', out="out")
    assert {row["label"] for row in exported()} == {"refused"}


def test_a_moved_detector_is_the_same_and_a_changed_one_is_not(trained):
    shutil.copytree(trained, "moved")
    assert named(Path("moved"))[0].source == named(trained)[0].source
    Path("config.toml").write_text("[models.moved]\nthreshold = 0.25")
    assert open_scorer(spec := named("moved", config="config.toml")[0], {})[1] == 0.25
    assert spec.source != named(trained)[0].source
    before = named(word_list())[0].source
    assert named(word_list("elsewhere/list.txt"))[0].source == before
    Path("words.txt").write_text("another")
    assert named("keywords:words.txt")[0].source != before
    assert named("tencent")[0].source != named("tencent@http://127.0.0.1:9")[0].source


def test_names_are_distinct(trained, services):
    shutil.copytree(trained, "other/model")
    with pytest.raises(InputError, match="model is given twice"):
        named([trained, "other/model"])
    card = Path("other/model/detector.json")
    card.write_bytes(msgspec.json.encode(msgspec.json.decode(card.read_bytes()) | {"threshold": 0.123}))
    assert [spec.name for spec in named([trained, "other/model"])] == [str(trained), str(Path("other/model"))]
    assert len({spec.name for spec in named([lambda text: 1, lambda text: 0])}) == 2
    assert [spec.name for spec in named({"old": word_list(), "new": trained})] == ["old", "new"]
    usual = [trained, word_list(), "baidu", f"llamaguard:g@{services.url}"]
    assert [spec.name for spec in named(usual)] == ["model", "keywords:words.txt", "baidu", "llamaguard:g"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("modle", "no such folder or detector.*keywords:FILE.*tencent"),
        ("x" * 5000, "no such folder"),
        ("keywords:", "no such folder or detector"),
        ("keywords:none.txt", "cannot be read"),
        ("rules", "refusals only"),
        (".", "not a detector"),
        ("python:os.nothing", "cannot be imported"),
        ("qwen3guard:qwen", "not a provider"),
        ("baidu@http://127.0.0.1:9?access_token=abc", "holds a password or a key"),
        (7, "int is not a detector"),
        (None, "--detector is required"),
    ],
    ids=range(11),
)
def test_a_wrong_name_is_explained(given, message):
    with pytest.raises(InputError, match=message):
        named(given)


def test_a_config_file_names_detectors_and_paths_from_its_own_folder(trained):
    shutil.copytree(trained, "project/mine")
    word_list("project/words.txt")
    Path("project/c.toml").write_text(
        'detector = ["mine", "old", "strict"]\ndata = ["a.csv", "cold"]\n'
        'teacher = "mine"\nexclude = "b.csv"\n'
        '[models.old]\nspec = "keywords:words.txt"\n[models.strict]\nspec = "baidu"\npolicy = 7\n'
        "[models.tencent]\ntemperature = 1"
    )
    specs = named(None, config="project/c.toml")
    assert [(s.name, s.kind) for s in specs] == [("mine", "saved"), ("old", "keywords"), ("strict", "baidu")]
    assert specs[2].source.settings == {"policy": "7"}
    with pytest.raises(InputError, match="takes no `temperature`"):
        named("tencent", config="project/c.toml")
    config = Config(TrainOptions, {"config": "project/c.toml"})
    assert config.require("data", None) == [str(Path("project/a.csv")), "cold"]
    assert Path(config.options["teacher"]) == Path("project/mine")
    assert config.options["exclude"] == [str(Path("project/b.csv"))]


def test_a_scorer_needs_no_http_library():
    script = (
        "import sys; from shijin.config import Config; from shijin.options import DetectorOptions\n"
        "from shijin.detectors.opening import open_scorer\n"
        "assert not {'polars', 'aiohttp'} & sys.modules.keys()\n"
        f"spec, = Config(DetectorOptions, {{}}).detectors({word_list()!r})\n"
        "assert open_scorer(spec, {})[0].score(['a']) == 0 and 'aiohttp' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


@pytest.mark.parametrize(
    ("folder", "after", "labels"),
    [("m", "#Red, blue", ("Red", "blue")), ("m#1", "", ()), ("m#1", "#a", ("a",))],
)
def test_a_classifier_with_labels_is_known_by_its_files(folder, after, labels):
    (weights := Path("project", folder, "model.safetensors")).parent.mkdir(parents=True)
    Path("project/c.toml").write_text(f'detector = "classifier:{folder}{after}"')

    def spec_with(content):
        weights.write_text(content)
        return Config(DetectorOptions, {"config": "project/c.toml"}).detectors(None)[0]

    old, new = spec_with("old"), spec_with("new")
    assert (Path(old.target), old.labels) == (weights.parent.absolute(), labels) and old.source != new.source
