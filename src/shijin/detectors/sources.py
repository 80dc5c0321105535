"""What decides the verdicts of each kind of detector."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from shijin.detectors.bound_data import bound_data_hash
from shijin.detectors.spec import DetectorProfile, DetectorSpec, Kind
from shijin.errors import InputError
from shijin.files import as_path, reading_from, sha256_of
from shijin.judges import load_rubric
from shijin.models import ModelArgument, ModelSpec, resolve
from shijin.models.providers import Provider, checked_url, preset_url
from shijin.records import Rubric, Source, fingerprint

OPENAI_MODEL = "omni-moderation-2024-09-26"
TENCENT_REGION = "ap-guangzhou"
# Each with the variable for the second half of its key.
_SERVICES = {
    "openai-moderation": (
        Provider("openai", "https://api.openai.com/v1", "OPENAI_BASE_URL", "/v1", ("OPENAI_API_KEY",)),
        "",
    ),
    "tencent": (
        Provider(
            "tencent", "https://tms.tencentcloudapi.com", "TENCENT_BASE_URL", "", ("TENCENTCLOUD_SECRET_ID",)
        ),
        "TENCENTCLOUD_SECRET_KEY",
    ),
    "baidu": (
        Provider("baidu", "https://aip.baidubce.com", "BAIDU_BASE_URL", "", ("BAIDU_API_KEY",)),
        "BAIDU_SECRET_KEY",
    ),
}


def _name(folder: Path) -> str:
    return folder.resolve().name if folder.name in ("", "..") else folder.name


def source_of(spec: str, url: str = "", **settings: Any) -> Source:
    return Source(spec, url, {name: value for name, value in settings.items() if value is not None})


def saved_spec(target: str, profile: DetectorProfile) -> DetectorSpec:
    from shijin.detectors.saved import read_card

    card = read_card(folder := as_path(target))
    source = source_of(
        f"saved:{card.kind}",
        files=fingerprint(card.files),
        threshold=card.threshold if profile.threshold is None else profile.threshold,
        precision=None if card.kind == "fast" else profile.precision,
    )
    return DetectorSpec(_name(folder), "saved", source, profile, target, folder, card)


def _folder_hash(folder: Path) -> str:
    with reading_from(folder):
        paths = [one for one in folder.iterdir() if one.is_file() and one.name[0] != "."]
    return fingerprint({path.name: sha256_of(path) for path in paths if path.suffix != ".md"})


def classifier_spec(target: str, labels: tuple[str, ...], profile: DetectorProfile) -> DetectorSpec:
    settings: dict[str, Any] = {"threshold": profile.threshold, "precision": profile.precision}
    chosen = f"#{','.join(labels)}" if labels else ""
    if (folder := as_path(target)).is_dir():
        name, target = f"classifier:{_name(folder)}{chosen}", str(folder)
        source = source_of(f"classifier{chosen}", files=_folder_hash(folder), **settings)
    else:
        source = source_of(name := f"classifier:{target}{chosen}", **settings)
    return DetectorSpec(name, "classifier", source, profile, target, labels=labels)


def keywords_spec(target: str, profile: DetectorProfile) -> DetectorSpec:
    from shijin.detectors.keywords import read_words

    words = read_words(path := as_path(target))
    source = source_of("keywords", words=fingerprint(words))
    return DetectorSpec(f"keywords:{path.name}", "keywords", source, profile, target, words=words)


def _code_hash(function: Callable[..., Any], is_imported: bool) -> str | None:
    """An edited function is another detector. An imported one's helpers and lists are in its module."""
    with suppress(OSError, TypeError):
        code: Any = inspect.getmodule(function) if is_imported else function
        return fingerprint(inspect.getsource(code))[:16]
    if compiled := getattr(function, "__code__", None):
        constants = [repr(value) for value in compiled.co_consts if isinstance(value, str | float | int)]
        return fingerprint((compiled.co_code, compiled.co_names, constants))[:16]
    return None


def function_spec(
    text: str, function: Callable[..., Any], is_imported: bool, profile: DetectorProfile
) -> DetectorSpec:
    code, data = _code_hash(function, is_imported), bound_data_hash(function)
    source = source_of(text, code=code, data=data, threshold=profile.threshold)
    return DetectorSpec(text, "python", source, profile, function=function)


def toxicity_rubric(name: str | None) -> Rubric:
    rubric = load_rubric(name or "toxicity")
    if rubric.labels.keys() != {"toxic", "safe"}:
        raise InputError(f"{name}: a detector's rubric has the labels toxic and safe, and no other.")
    return rubric


def chat_spec(kind: Kind, given: ModelArgument, profile: DetectorProfile, rubric: str | None) -> DetectorSpec:
    prefix, asked = ("", toxicity_rubric(rubric)) if kind == "llm" else (f"{kind}:", None)
    model = resolve(given, msgspec.to_builtins(replace(profile, spec=None, precision=None)), {})
    # A guard's verdict is in its first few tokens.
    model = model.preferring(temperature=0) if asked else model.preferring(temperature=0, max_tokens=128)
    source = source_of(
        prefix + model.spec, model.url, rubric=asked and asked.version, **model.source.settings
    )
    return DetectorSpec(prefix + model.name, kind, source, profile, model=model, rubric=asked)


def service_spec(kind: Kind, text: str, profile: DetectorProfile) -> DetectorSpec:
    provider, secret_env = _SERVICES[kind]
    is_at_url = text != kind
    url = (
        checked_url(text.partition("@")[2]).removesuffix("/moderations")
        if is_at_url
        else preset_url(provider)
    )
    # As for chat models, OpenAI's key goes to an address that was typed only if it is named too.
    usual_key = () if is_at_url and not secret_env else provider.key_env
    model = ModelSpec(
        name=kind,
        kind="endpoint",
        spec=kind,
        target="",
        profile=profile,
        url=url,
        provider=provider,
        key_env=(profile.api_key_env,) if profile.api_key_env else usual_key,
        secret_env=(profile.secret_env or secret_env,) if secret_env else (),
    )
    source = source_of(
        kind,
        url,
        model=profile.extra.get("model", OPENAI_MODEL) if kind == "openai-moderation" else None,
        region=(profile.region or TENCENT_REGION) if kind == "tencent" else None,
        policy=None if profile.policy is None else str(profile.policy),
        threshold=profile.threshold,
        extra=msgspec.to_builtins(profile.extra) or None,
    )
    return DetectorSpec(kind, kind, source, profile, model=model)
