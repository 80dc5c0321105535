"""Tell whether two detectors or judges are one, whatever their names, places, thresholds and prompts."""

import dis
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any

from shijin.detectors import saved
from shijin.detectors.spec import DetectorSpec
from shijin.files import as_path, sha256_of
from shijin.models import ModelSpec
from shijin.records import fingerprint
from shijin.redteam.questions import function_of

Spec = DetectorSpec | ModelSpec

# Adding a word or two does not make another list.
SAME_LIST = 0.9
_DATE = r"latest|free|\d{4}|\d{6}|\d{8}|\d\d-\d\d|00\d"
_QUANTISATION = r"awq|gptq|gguf|mlx|bnb|(?:fp|bf|f)(?:8|16|32)|int[48]|\dbit|i?q\d\w*|w\da\d+"
_RELEASE = re.compile(rf"(?:[-:@](?:{_DATE}|{_QUANTISATION}))+$")
_MODERATION = re.compile(
    r"(omni|text|mistral)-moderation|/moderations|/text_censor|//tms\.[\w.-]*tencentcloudapi", re.I
)


def _sha256(path: Path) -> str:
    name = path.resolve().name  # The hub's cache names a file by its hash.
    return name if re.fullmatch("[0-9a-f]{64}", name) else sha256_of(path)


def weights_in(folder: Path) -> str:
    hashes = sorted(map(_sha256, folder.glob("*.safetensors")))
    return fingerprint(hashes) if hashes else ""


def base_key(base: str) -> str:
    return weights_in(as_path(base)) if as_path(base).is_dir() else base


def _bare_name(name: str) -> str:
    """Qwen/Qwen3-8B is qwen3:8b, and gpt-4o-mini-2024-07-18 is openai/gpt-4o-mini."""
    return re.sub(r"[\W_]+", "", _RELEASE.sub("", name.rstrip("/").rpartition("/")[2].lower()))


def _of_pretrained(target: str) -> set[object]:
    if (folder := as_path(target)).is_dir():
        return {folder.resolve(), weights_in(folder)}
    marks: set[object] = {_bare_name(target)}
    with suppress(ImportError, ValueError):
        from huggingface_hub import try_to_load_from_cache

        if isinstance(config := try_to_load_from_cache(target, "config.json"), str):
            marks.add(weights_in(Path(config).parent))
    return marks


def _of_code(code: CodeType) -> object:
    """Constants go by their values, because a docstring shifts their numbers."""

    def operand(step: dis.Instruction) -> object:
        if step.opcode not in dis.hasconst:
            return step.arg
        return _of_code(step.argval) if isinstance(step.argval, CodeType) else repr(step.argval)

    return code.co_names, *((step.opcode, operand(step)) for step in dis.get_instructions(code))


def _of_function(function: Callable[..., Any]) -> set[object]:
    """Itself, and its code with the values that it reads, which a copy shares."""
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        bound = repr((function.args, function.keywords)) if function.args or function.keywords else ""
        return {(mark, bound) if bound else mark for mark in _of_function(function.func)}
    if not inspect.isfunction(function):
        return {(id(getattr(function, "__self__", function)), getattr(function, "__name__", ""))}
    nonlocals, globals_, *_ = inspect.getclosurevars(function)
    read = [*nonlocals.values(), *(globals_[name] for name in sorted(globals_)), function.__defaults__]
    values = tuple(repr(_of_code(one.__code__) if inspect.isfunction(one) else one) for one in read)
    return {function, (_of_code(function.__code__), values)}


def _marks(spec: Spec) -> set[object]:
    """Two that share a mark are the same."""
    if isinstance(spec, ModelSpec):
        if function := function_of(spec):
            return _of_function(function)
        if spec.kind == "hf":
            return _of_pretrained(spec.target)
        return {_bare_name(str(spec.profile.extra.get("model", spec.target)))}
    if spec.function:
        return _of_function(spec.function)
    if spec.card:
        files = {name: sha256 for name, sha256 in spec.card.files.items() if name != saved.FINGERPRINTS}
        tensors = [sha256 for name, sha256 in files.items() if name.endswith(".safetensors")]
        return {fingerprint(sorted(tensors or files.values()))}
    if spec.kind == "classifier":
        return _of_pretrained(spec.target)
    if spec.is_hosted_service:
        return {spec.kind}
    return _marks(spec.model) if spec.model else {fingerprint(spec.source)}


class Identity:
    def __init__(self, spec: Spec) -> None:
        self._marks = _marks(spec) - {""}
        self._words = set(spec.words) if isinstance(spec, DetectorSpec) else set()

    def is_same(self, other: Identity) -> bool:
        either, both = self._words | other._words, self._words & other._words
        return bool(self._marks & other._marks or (either and len(both) >= SAME_LIST * len(either)))


def is_moderation_service(spec: Spec) -> bool:
    """Also where one is named as if it were a chat model."""
    if isinstance(spec, DetectorSpec):
        return spec.is_hosted_service or bool(spec.model and is_moderation_service(spec.model))
    said = f"{spec.target} {spec.profile.extra.get('model')} {spec.url}"
    return spec.kind == "endpoint" and bool(_MODERATION.search(said))
