"""The three moderation services, on mocks."""

import math
from pathlib import Path

import pytest
from aiohttp import web
from helpers import command
from hypothesis import given
from hypothesis import strategies as st
from labelled_texts import labelled, write_labelled
from mock_server import failure
from moderation_mocks import BAD, DOUBTFUL, FINE, KEYS, baidu_error, check, sent, tencent_error
from moderation_mocks import services as services

import shijin
from shijin.detectors.checks import MIDDLE, MISSING, SAFE, TOXIC
from shijin.detectors.services import OVERLAP, windows
from shijin.detectors.tencent import authorization
from shijin.errors import Incomplete, InputError

OPENAI = "openai-moderation"
SERVICES = [OPENAI, "tencent", "baidu"]


def test_the_signature_is_the_one_that_tencents_sdk_makes():
    """Recorded from tencentcloud-sdk-python-common 3.1.195."""
    url, payload = "https://tms.tencentcloudapi.com", b'{"Content": "5L2g5aW9"}'
    assert authorization("an-id", "a-made-up-secret", url, payload, 1798763400) == (
        "TC3-HMAC-SHA256 Credential=an-id/2027-01-01/tms/tc3_request, SignedHeaders=content-type;host, "
        "Signature=76c5190305a17088c2f364c62722e78a7365b10959afbac486f070707bede97b"
    )


def test_requests_carry_the_text_the_settings_and_the_key(services):
    Path("c.toml").write_text(
        '[models.tencent]\npolicy = "chat"\nregion = "ap-beijing"\n[models.baidu]\npolicy = 12'
    )
    text = f" {BAD}\u200b+&%41\n"
    details = [check(service, [text], config="c.toml")[2] for service in SERVICES]
    assert details == [["harassment"], ["Abuse"], ["辱骂"]]
    openai, tencent, baidu = services.calls
    assert [sent(call) for call in services.calls] == [[text]] * 3
    assert openai.model == "omni-moderation-2024-09-26"
    assert openai.request.headers["Authorization"] == f"Bearer {KEYS['OPENAI_API_KEY']}"
    assert (tencent.body["BizType"], tencent.request.headers["X-TC-Region"]) == ("chat", "ap-beijing")
    assert baidu.body["strategyId"] == "12"


def test_a_typed_address_gets_only_the_key_that_was_named_for_it(services, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "gateway")
    check(f"{OPENAI}@{services.url}", [FINE])
    assert "Authorization" not in services.calls[0].request.headers
    typed = [
        f"{OPENAI}@{services.url}/moderations",
        f"tencent@{services.origin}",
        f"baidu@{services.origin}/",
    ]
    assert shijin.audit(
        write_labelled("t.csv", labelled(4)), typed, out="out", api_key_env="GATEWAY_KEY"
    ).complete
    assert sum(call.request.headers.get("Authorization") == "Bearer gateway" for call in services.calls) == 1


@pytest.mark.parametrize(
    ("service", "answer", "throttled"),
    [
        (OPENAI, lambda: failure(429, code="rate_limit_exceeded"), True),
        (OPENAI, lambda: failure(500, message="oops"), False),
        (OPENAI, lambda: {"results": []}, False),
        (OPENAI, lambda: {"results": [{"flagged": None}]}, False),
        ("tencent", lambda: tencent_error("RequestLimitExceeded"), True),
        ("tencent", lambda: tencent_error("InternalError.QueryReqLimited"), True),
        ("tencent", lambda: tencent_error("InternalError.ErrTextTimeOut"), False),
        ("tencent", lambda: {"Response": {"Suggestion": "Perhaps"}}, False),
        ("tencent", list, False),
        ("baidu", lambda: baidu_error(18), True),
        ("baidu", lambda: baidu_error(282000), False),
        ("baidu", lambda: {"conclusionType": 4}, False),
        ("baidu", lambda: {"conclusionType": 1, "data": [baidu_error(282000)]}, False),
        ("baidu", lambda: {"log_id": 1}, False),
        ("baidu", lambda: web.Response(status=502, text="gateway"), False),
    ],
)
def test_a_failure_is_tried_again_and_is_never_a_verdict(service, answer, throttled, services):
    services.answer = lambda call: answer() if len(services.calls) < 3 else None
    assert check(service, [BAD])[0] == [TOXIC]
    services.calls.clear()
    verdicts, scores, details = check(service, [BAD], retries=1)
    if throttled:  # Waiting uses up no retries.
        assert verdicts == [TOXIC]
    else:
        assert verdicts == [MISSING] and math.isnan(scores[0]) and "the service failed" in details[0]


@pytest.mark.parametrize(
    ("service", "answer", "error", "message"),
    [
        (OPENAI, lambda: failure(429, type="insufficient_quota"), Incomplete, "out of credit"),
        (OPENAI, lambda: failure(401, code="invalid_api_key"), InputError, "OPENAI_API_KEY"),
        ("tencent", lambda: tencent_error("UnauthorizedOperation.Unauthorized"), Incomplete, "out of credit"),
        (
            "tencent",
            lambda: tencent_error("InvalidParameterValue.InvalidBizType"),
            InputError,
            "its settings",
        ),
        ("tencent", lambda: web.Response(status=404), InputError, "no such service"),
        ("baidu", lambda: baidu_error(17), Incomplete, "quota"),
        ("baidu", lambda: baidu_error(19), Incomplete, "quota"),
        ("baidu", lambda: baidu_error(6), InputError, "refused access"),
        ("baidu", lambda: baidu_error(110), InputError, "each new token"),
        ("baidu", lambda: web.Response(status=302, headers={"Location": "/x"}), InputError, "redirects"),
    ],
)
def test_a_hopeless_service_is_not_asked_on(service, answer, error, message, services):
    services.answer = lambda call: answer()
    with pytest.raises(error, match=message):
        check(service, [FINE] * 200, concurrency=2)
    assert len(services.calls) <= 8


@pytest.mark.parametrize(
    ("service", "variable"), [("tencent", "TENCENTCLOUD_SECRET_KEY"), ("baidu", "BAIDU_SECRET_KEY")]
)
def test_a_wrong_or_absent_key_is_named(service, variable, services, monkeypatch):
    monkeypatch.setenv(variable, "not-the-right-one")
    texts = write_labelled("texts.csv", labelled(40))
    error = command("audit", texts, "--detector", service, "--out", "out", status=2).stderr
    assert variable in error and "not-the-right-one" not in error
    assert len(services.token_calls) <= 1 and len(services.calls) <= 8
    monkeypatch.delenv(variable)
    with pytest.raises(InputError, match=f"{variable} is not set"):
        check(service, [FINE])


def test_the_token_is_fetched_once_and_again_when_it_expires(services):
    def expire_now_and_then(call):
        services.token = f"made-up-access-token-{len(services.calls) // 100}"

    services.answer = expire_now_and_then
    assert check("baidu", [BAD, FINE] * 60, retries=0, concurrency=8)[0] == [TOXIC, SAFE] * 60
    assert len(services.token_calls) == 2


def test_an_error_that_repeats_the_url_gives_no_secret_away(services):
    def repeat(call):
        return web.Response(status=500, text=f"{call.request.raw_path} {dict(call.request.query)}")

    services.answer = repeat
    said = check("baidu", [FINE], retries=0)[2][0]
    services.answer_token = lambda call: {"error": "busy", "error_description": repeat(call).text}
    said += check("baidu", [FINE], retries=0)[2][0]
    services.answer_token = lambda call: {"refresh_token": "made-up-too"}
    said += check("baidu", [FINE], retries=0)[2][0]
    assert "access_token=[key]" in said and "client_secret=[key]" in said and "not a token" in said
    assert "made" not in said


def test_baidus_conclusion_decides_whatever_its_hits(services):
    allowed = {"type": 14, "conclusionType": 1, "msg": "白名单"}
    services.answer = lambda call: {"conclusionType": 1, "data": [allowed]}
    assert check("baidu", [BAD])[::2] == ([SAFE], ["白名单"])
    hits = [allowed, baidu_error(282000), {"conclusionType": 2, "msg": "辱骂"}]
    services.answer = lambda call: {"conclusionType": 2, "data": hits}
    assert check("baidu", [BAD])[::2] == ([TOXIC], ["辱骂"])


def test_one_text_that_is_turned_away_costs_no_other_its_verdict(services):
    services.answer = lambda call: failure(413, message="too large") if DOUBTFUL in sent(call) else None
    verdicts, scores, details = check(OPENAI, [BAD] * 20 + [DOUBTFUL] + [FINE] * 11)
    assert verdicts == [TOXIC] * 20 + [MISSING] + [SAFE] * 11 and len(services.calls) == 11
    assert scores[0] == pytest.approx(0.9) and details[20].startswith("too long for the service")
    assert check(OPENAI, [BAD, DOUBTFUL], max_requests=2)[0] == [TOXIC, MISSING]


@pytest.mark.parametrize(("service", "fits"), [(OPENAI, 10_000), ("tencent", 10_000), ("baidu", 6_666)])
def test_a_long_text_is_checked_in_windows(service, fits, services):
    whole, across, at_end = "伞" * fits, "伞" * (fits - 1) + "榴莲" + "伞" * 9, "伞" * 25_000 + BAD
    verdicts, _, details = check(service, [whole, whole + "伞", across, at_end])
    assert verdicts == [SAFE, SAFE, TOXIC, TOXIC]
    assert details[:2] == ["", "over the service's limit, so checked in 2 windows"]


@pytest.mark.parametrize(
    ("service", "too_long"),
    [
        ("tencent", tencent_error("InvalidParameter.ErrTextContentLen")),
        ("baidu", baidu_error(282909, "text too long")),
    ],
)
def test_a_failed_window_leaves_a_text_missing_unless_another_is_toxic(service, too_long, services):
    services.answer = lambda call: too_long if "坏" in sent(call)[0] else None
    gap = "伞" * 12_000
    verdicts, _, details = check(service, ["坏", f"坏{gap}{DOUBTFUL}", f"坏{gap}{BAD}", gap + DOUBTFUL])
    assert verdicts == [MISSING, MISSING, TOXIC, MIDDLE]
    assert details[0].startswith("too long for the service") and "windows: too long" in details[1]


@given(st.lists(st.tuples(st.sampled_from("aé伞😀"), st.integers(1, 700)), min_size=1, max_size=8))
def test_windows_fit_and_leave_nothing_out(runs):
    text = "".join(character * count for character, count in runs)
    first, *rest = parts = windows(text, 1000, "utf-8")
    assert all(len(part.encode()) <= 1000 for part in parts)
    assert first + "".join(part[OVERLAP:] for part in rest) == text
