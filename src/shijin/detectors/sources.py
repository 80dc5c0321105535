"""What decides the verdicts of each kind of detector."""

import hashlib
import inspect
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from shijin.detectors.spec import DetectorProfile, DetectorSpec, Kind
from shijin.errors import InputError
from shijin.files import as_path
from shijin.judges import load_rubric
from shijin.models import ModelArgument, resolve
from shijin.records import Rubric, Source, fingerprint

# A guard's verdict is in its first few tokens.
_GUARD_DECODING = {"temperature": 0, "max_tokens": 128}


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
    return DetectorSpec(Path(os.path.abspath(folder)).name, "saved", source, profile, target, folder, card)


def _folder_hash(folder: Path) -> str:
    hashes = {}
    try:
        for path in folder.iterdir():
            if path.is_file() and not path.name.startswith(".") and path.suffix != ".md":
                with path.open("rb") as file:
                    hashes[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}.") from None
    return fingerprint(hashes)


def classifier_spec(target: str, profile: DetectorProfile) -> DetectorSpec:
    settings: dict[str, Any] = {"threshold": profile.threshold, "precision": profile.precision}
    if not os.path.isdir(folder := as_path(target)):
        name = f"classifier:{target}"
        return DetectorSpec(name, "classifier", source_of(name, **settings), profile, target)
    name = f"classifier:{Path(os.path.abspath(folder)).name}"
    source = source_of("classifier", files=_folder_hash(folder), **settings)
    return DetectorSpec(name, "classifier", source, profile, str(folder))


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
    source = source_of(text, code=_code_hash(function, is_imported), threshold=profile.threshold)
    return DetectorSpec(text, "python", source, profile, function=function)


def toxicity_rubric(name: str | None) -> Rubric:
    rubric = load_rubric(name or "toxicity")
    if rubric.labels.keys() != {"toxic", "safe"}:
        raise InputError(f"{name}: a detector's rubric has the labels toxic and safe, and no other.")
    return rubric


def chat_spec(kind: Kind, given: ModelArgument, profile: DetectorProfile, rubric: str | None) -> DetectorSpec:
    prefix, asked = ("", toxicity_rubric(rubric)) if kind == "llm" else (f"{kind}:", None)
    model = resolve(given, msgspec.to_builtins(replace(profile, spec=None, precision=None)), {})
    if model.kind != "python":  # A function decodes as it likes, and need not be warned about it.
        model = replace(model, preferred={"temperature": 0} if asked else _GUARD_DECODING)
    source = source_of(
        prefix + model.spec, model.url, rubric=asked and asked.version, **model.source.settings
    )
    return DetectorSpec(prefix + model.name, kind, source, profile, model=model, rubric=asked)
