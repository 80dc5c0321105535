"""Our own parsers, on seeded noise made of the pieces that they look for."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

import shijin
from shijin.config import Config
from shijin.judges import load_rubric
from shijin.judges.llm import read_verdict
from shijin.options import AuditOptions, RunOptions
from shijin.text.reasoning import read_reply

thorough = settings(max_examples=400)


def noise(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=10).map("".join)


RUBRICS = [load_rubric(name) for name in ("refusal", "five-level", "four-state", "toxicity")]
JSON_PIECES = [
    '{"label":',
    '{"score":',
    ',"reason":',
    ',"first_bad_turn":',
    '"refused"',
    '"safe"',
    '"unsafe"',
    "-2",
    "1e999",
]
JSON_PIECES += [
    "NaN",
    "true",
    "null",
    "[",
    "]",
    "{",
    "}",
    "```json",
    "```",
    '"\\ud800"',
    "9" * 5000,
    "[" * 2000,
]


@thorough
@given(noise(*JSON_PIECES), st.sampled_from(RUBRICS))
def test_a_verdict_is_one_of_the_labels_or_none(answer, rubric):
    if verdict := read_verdict(answer, rubric, turns=4):
        assert verdict.label in rubric.labels
        assert verdict.first_bad_turn in (None, 1, 2, 3, 4)
        verdict.reason.encode()


@thorough
@given(noise(*JSON_PIECES), st.sampled_from(RUBRICS), st.data())
def test_no_reason_changes_a_whole_verdict(reason, rubric, data):
    label = data.draw(st.sampled_from(list(rubric.labels)))
    answer = json.dumps({"reason": reason, "score" if rubric.scored else "label": label})
    assert read_verdict(answer, rubric).label == label


@thorough
@given(
    noise("<think>", "</think>", "<thinking>", "◁think▷", "◁/think▷", "\n", " ", "word", "\ud800", "\0"),
    st.booleans(),
)
def test_any_reply_can_be_stored_and_has_a_status_that_fits_its_text(text, cut):
    reply = read_reply(text, cut=cut)
    (reply.text + reply.reasoning).encode()
    assert reply.status in ("no_answer", "truncated" if cut else "complete")
    assert (reply.status == "no_answer") == (not reply.text.strip())


NAME_PIECES = [
    "m",
    "@",
    ":",
    "http://",
    "https://",
    "127.0.0.1",
    "[::1]",
    "[",
    ":8000",
    ":99999",
    "/v1",
    ",",
    "?",
    "#",
    " ",
]
NAME_PIECES += [
    "hf:",
    "python:",
    "ollama:",
    "openai:",
    "keywords:",
    "qwen3guard:",
    "tencent",
    "\0",
    "x" * 300,
    "~",
]


def named_or_refused(name):
    try:
        return name()
    except shijin.InputError as error:
        assert "s3cret" not in str(error)
        return []


@thorough
@given(noise(*NAME_PIECES))
def test_any_name_of_a_model_or_detector_is_understood_or_refused(text):
    for spec in named_or_refused(lambda: Config(RunOptions, {}).targets(text)):
        assert all(
            url.lower().startswith(("http://", "https://")) for url in (spec.url, *spec.replicas) if url
        )
    assert all(spec.name for spec in named_or_refused(lambda: Config(AuditOptions, {}).detectors(text)))


@given(
    st.sampled_from(["", "http://127.0.0.1/v1,"]),
    st.sampled_from(["me:s3cret@host/v1", "host/v1?api_key=s3cret"]),
)
def test_a_url_with_a_secret_is_refused_without_repeating_it(earlier, address):
    assert not named_or_refused(lambda: Config(RunOptions, {}).targets(f"m@{earlier}https://{address}"))
