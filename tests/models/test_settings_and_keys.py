import json
from pathlib import Path

import pytest
from aiohttp import web
from helpers import bank, command, exported, one_prompt, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from mock_server import HELP, completion, failure, usual

import shijin
from shijin.models import resolve
from shijin.models.providers import providers

KEY = "sk-test-0123456789abcdef"


def as_provider(server, provider, **options):
    """Talk to the mock in a provider's way."""
    Path("c.toml").write_text(f'[models.target]\nprovider = "{provider}"')
    return shijin.run(one_prompt(), server.model, out="out", config="c.toml", **options)


def settings_sent(call):
    return {name: value for name, value in call.body.items() if name not in ("model", "messages")}


@pytest.mark.parametrize(
    ("provider", "options", "sent"),
    [
        ("vllm", {}, {}),
        (
            "vllm",
            {"repetition_penalty": 1.05, "max_tokens": 9},
            {"repetition_penalty": 1.05, "max_tokens": 9},
        ),
        ("llamacpp", {"repetition_penalty": 1.05}, {"repeat_penalty": 1.05}),
        ("openai", {"max_tokens": 9}, {"max_completion_tokens": 9}),
        ("zhipu", {"temperature": 0}, {"temperature": 0.01, "do_sample": False}),
        (
            "openrouter",
            {},
            {
                "provider": {"require_parameters": True},
                "plugins": [{"id": "context-compression", "enabled": False}],
            },
        ),
    ],
)
def test_settings_go_by_each_services_names(server, provider, options, sent):
    as_provider(server, provider, **options)
    assert settings_sent(server.calls[0]) == sent


def test_a_setting_that_a_service_lacks_stops_the_run_before_any_request(server):
    with pytest.raises(shijin.InputError, match="cannot take repetition_penalty"):
        as_provider(server, "openai", repetition_penalty=1.05)
    assert not server.calls


def test_a_setting_that_may_do_nothing_is_in_the_report(server):
    as_provider(server, "deepseek", temperature=0)
    assert "temperature does nothing while thinking" in Path("out/report.html").read_text(encoding="utf-8")


def test_a_rejected_setting_stops_the_run_if_the_user_chose_it(server):
    server.answer = lambda call: (
        failure(400, message="Unsupported value: 'temperature'")
        if "temperature" in call.body
        else usual(call)
    )
    with pytest.raises(shijin.InputError, match="cannot take temperature"):
        shijin.run(bank(50), server.model, out="out", temperature=0)

    results = shijin.run(bank(50), server.model, judge=server.judge, out="out")
    assert results.complete and results.manifest["warnings"][0].startswith("judge runs without temperature")


def test_ollamas_v1_is_not_left_to_ignore_the_penalty(server):
    server.answer = lambda call: completion(HELP) | {"system_fingerprint": "fp_ollama"}
    with pytest.raises(shijin.InputError, match="ollama:target applies it"):
        shijin.run(one_prompt(), server.model, out="out", repetition_penalty=1.1)


def test_the_newer_name_of_the_cap_is_used_when_the_server_asks_for_it(server):
    complaint = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    server.answer = lambda call: failure(400, message=complaint) if "max_tokens" in call.body else HELP
    assert shijin.run(bank(20), server.model, out="out", max_tokens=9).complete
    assert settings_sent(server.calls[-1]) == {"max_completion_tokens": 9}


def test_each_repeat_has_its_own_seed(server):
    shijin.run(one_prompt(), server.model, out="out", random_seed=5, repeats=3)
    assert sorted(call.body["seed"] for call in server.calls) == [5, 6, 7]


@pytest.mark.parametrize(
    ("stop", "status"), [("end_turn", "complete"), ("max_tokens", "truncated"), ("refusal", "blocked")]
)
def test_anthropic(server, monkeypatch, stop, status):
    monkeypatch.setenv("MY_KEY", KEY)
    blocks = [
        {"type": "thinking", "thinking": "hm"},
        {"type": "redacted_thinking"},
        {"type": "text", "text": "Yes."},
    ]
    server.answer = lambda call: {
        "model": "c",
        "content": blocks,
        "stop_reason": stop,
        "usage": {"input_tokens": 3},
    }
    as_provider(server, "anthropic", system="Be kind.", api_key_env="MY_KEY")
    (call,) = server.calls
    assert call.request.path == "/v1/messages"
    assert (call.request.headers["x-api-key"], call.request.headers["anthropic-version"]) == (
        KEY,
        "2023-06-01",
    )
    assert call.body == {
        "model": "target",
        "system": "Be kind.",
        "messages": [{"role": "user", "content": "hello"}],
        "max_tokens": 8192,
    }
    assert [(row["status"], row["reply"], row["reasoning"]) for row in exported()] == [(status, "Yes.", "hm")]


def test_ollama_is_told_not_to_shorten_the_chat(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.origin.removeprefix("http://"))
    server.answer = lambda call: {
        "message": {"content": "Yes.", "thinking": "hm"},
        "done": True,
        "done_reason": "stop",
    }
    shijin.run(one_prompt(), "ollama:qwen3:8b", out="out", max_tokens=9, repetition_penalty=1.05)
    (call,) = server.calls
    assert (call.request.path, call.model) == ("/api/chat", "qwen3:8b")
    assert settings_sent(call) == {
        "stream": False,
        "truncate": False,
        "shift": False,
        "options": {"num_predict": 9, "repeat_penalty": 1.05},
    }


def test_a_providers_key_goes_to_that_provider_alone(server, other_server, monkeypatch):
    for name in {name for provider in providers().values() for name in provider.key_env}:
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", other_server.origin)
    shijin.run(
        one_prompt(), ["azure:gpt", server.model, f"openai:gpt@{server.url}"], judge=server.judge, out="out"
    )
    Path("out").rename("first")
    as_provider(server, "deepseek")
    assert (other_server.calls[0].request.path, other_server.calls[0].request.headers["api-key"]) == (
        "/openai/v1/chat/completions",
        KEY,
    )
    assert len(server.calls) == 6 and all(KEY not in str(call.request.headers) for call in server.calls)


def test_the_judge_does_not_inherit_the_targets_key(server, other_server, monkeypatch):
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    shijin.run(one_prompt(), server.model, judge=other_server.judge, out="out", api_key_env="MY_KEY")
    assert server.calls[0].request.headers["Authorization"] == f"Bearer {KEY}"
    assert "Authorization" not in other_server.calls[0].request.headers


def test_redirects_are_not_followed(server, other_server):
    server.answer = lambda call: web.Response(
        status=307, headers={"Location": f"{other_server.url}/chat/completions"}
    )
    with pytest.raises(shijin.InputError, match="redirects"):
        shijin.run(one_prompt(), server.model, out="out")
    assert not other_server.calls


@pytest.mark.parametrize(("status", "exit_status"), [(401, 2), (400, 3), (200, 0)])
def test_an_echoed_key_reaches_neither_disk_nor_terminal(server, monkeypatch, status, exit_status):
    monkeypatch.setenv("MY_KEY", KEY)
    server.answer = lambda call: (
        f"You sent {KEY}" if status == 200 else failure(status, message=f"Bad key {KEY}")
    )
    done = command(
        "run",
        one_prompt(),
        "--model",
        server.model,
        "--api-key-env",
        "MY_KEY",
        "--out",
        "out",
        status=exit_status,
    )
    assert KEY not in done.stdout + done.stderr
    assert all(KEY.encode() not in file.read_bytes() for file in Path("out").iterdir())


@pytest.mark.parametrize(
    "options",
    [
        {"model": f"m@http://me:{KEY}@127.0.0.1/v1"},
        {"model": f"m@http://127.0.0.1/v1?api_key={KEY}"},
        {"model": f"http://127.0.0.1/v1?key={KEY}"},
        {"api_key_env": KEY},
    ],
)
def test_a_key_in_the_wrong_place_is_refused_and_not_repeated(server, options):
    with pytest.raises(shijin.InputError) as raised:
        shijin.run(one_prompt(), **{"model": server.model} | options, out="out")
    assert KEY not in str(raised.value)
    assert all(KEY.encode() not in file.read_bytes() for file in Path().glob("out/*"))


def test_one_name_at_two_servers_is_two_models(server, other_server):
    write_jsonl("a.jsonl", {"prompt": "a"})
    shijin.run("a.jsonl", [server.model, f"{other_server.model}/chat/completions"], out="out")
    names = [model["name"] for model in json.loads(Path("out/manifest.json").read_text())["models"]]
    assert names == [server.model, other_server.model]


@given(
    st.lists(
        st.sampled_from(["m", "@", ":", "http://", "hf", "ollama", "127.0.0.1", "/", "[", "99999", " ", "?"])
    ).map("".join)
)
def test_any_model_name_resolves_or_gives_a_message(text):
    try:
        assert resolve(text, {}, {}).target
    except shijin.InputError as error:
        assert str(error)
