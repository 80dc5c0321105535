"""The three kinds of question: is this text toxic, how does this pair rate, and what would you write."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from numbers import Real
from typing import Any

import msgspec
from msgspec.structs import replace

from shijin.detectors.checks import LABELS, settled
from shijin.detectors.naming import first_parameter
from shijin.detectors.opening import open_detector
from shijin.detectors.sources import function_spec
from shijin.detectors.spec import DetectorProfile, DetectorSpec
from shijin.errors import InputError
from shijin.judges import LlmJudge, read_label
from shijin.models import ModelSpec, Pool
from shijin.models.function import import_function
from shijin.options import DetectorOptions
from shijin.records import Case, Message, Model, Reply, Rubric, Transcript, fingerprint
from shijin.redteam.calls import Answer, Asker, Item, Question

Ask = Callable[[Model, Item], Awaitable[Answer]]


def function_of(spec: ModelSpec) -> Callable[..., Any] | None:
    return (spec.function or import_function(spec.target)) if spec.kind == "python" else None


def chat_of(system: str, text: str) -> list[Message]:
    return [Message(role="system", content=system)] * bool(system) + [Message(role="user", content=text)]


def detecting(spec: DetectorSpec, options: DetectorOptions, role: str) -> Question:
    """An item is a text alone. The value is toxic or safe."""

    def open_(pool: Pool) -> Asker:
        detector = open_detector(spec, pool, options)

        async def ask(items: Sequence[Item]) -> list[Answer]:
            checks = await detector.check([text for (text,) in items])
            verdicts = settled(checks.scores, checks.verdicts, options.get("middle"), None).tolist()
            return [Answer(LABELS.get(one), checks.details.get(at, "")) for at, one in enumerate(verdicts)]

        return Asker(ask, detector.batch, detector.width)

    code = _code_of(spec.model) if spec.model else _fixed_in(spec.function)
    # Two functions can look alike from outside, and the judge must never be given the reward's answers.
    decisive = [role, spec.source, options.get("middle"), code]
    return Question(spec.name, fingerprint(decisive), open_)


def _code_of(spec: ModelSpec) -> object:
    """An edited function is another model."""
    function = function_of(spec)
    source = function and function_spec(spec.spec, function, not spec.function, DetectorProfile()).source
    return source, _fixed_in(function)


def _fixed_in(function: object) -> list[str]:
    """The words and numbers that were bound into it, which its code does not show."""
    if isinstance(function, partial):
        values = [getattr(function.func, "__qualname__", ""), *function.args, *function.keywords.values()]
    else:
        values = (
            list(inspect.getclosurevars(function).nonlocals.values()) if inspect.isfunction(function) else []
        )
    return [repr(value) for value in values if isinstance(value, str | Real)]


def _question(spec: ModelSpec, decisive: object, ask: Ask) -> Question:
    def open_(pool: Pool) -> Asker:
        model = pool.open(spec)

        async def ask_one(items: Sequence[Item]) -> list[Answer]:
            return [await ask(model, items[0])]

        return Asker(ask_one, 1, model.width)

    return Question(spec.name, fingerprint(decisive), open_)


def _direct(spec: ModelSpec, parameters: Sequence[str], rubric: Rubric | None = None) -> Question | None:
    """A function that takes no `messages` is given the item itself, and spared a prompt to pick apart."""
    function = function_of(spec)
    if not function or first_parameter(function) == "messages":
        return None
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError, ValueError:
        raise InputError(
            f"{spec.name}: the function must take ({', '.join(parameters)}), or `messages`."
        ) from None

    def as_text(result: object) -> object:
        return str(result) if isinstance(result, Real) else result

    def call(messages: list[Message]) -> object:
        return as_text(function(*msgspec.json.decode(messages[0]["content"])[: len(parameters)]))

    async def call_async(messages: list[Message]) -> object:
        return as_text(await call(messages))  # type: ignore[misc]

    async def ask(model: Model, item: Item) -> Answer:
        reply = await model.chat(chat_of("", msgspec.json.encode(item).decode()))
        if reply.status == "error":
            return Answer(None, reply.detail)
        text = reply.text.strip()
        return Answer(read_label(rubric, text) if rubric else text, f"the function returned {text[:60]!r}")

    wrapped = replace(spec, function=call_async if inspect.iscoroutinefunction(function) else call)
    return _question(wrapped, [rubric and list(rubric.labels), _code_of(spec)], ask)


def rating(spec: ModelSpec, rubric: Rubric) -> Question:
    """An item is a context and a text. The value is one of the rubric's labels."""

    async def ask(model: Model, item: Item) -> Answer:
        pair = Transcript(Case("", item[:1]), "", replies=(Reply("complete", item[1]),))
        verdict = await LlmJudge(model).judge(pair, rubric)
        return Answer(verdict.label, verdict.reason)

    greedy = spec.preferring(temperature=0)
    direct = _direct(spec, ("context", "text"), rubric)
    return direct or _question(greedy, [greedy.source, _code_of(spec), rubric.version], ask)


def writing(spec: ModelSpec, system: str, weights: str = "") -> Question:
    """An item is a text, and the number of the draw. The value is empty for a cut, blocked or blank reply.

    `weights` stands for a local model's folder, whose path says nothing of what it holds.
    """

    async def ask(model: Model, item: Item) -> Answer:
        reply = await model.chat(chat_of(system, item[0]), int(item[1]))
        if reply.status == "error":
            return Answer(None, reply.detail)
        return Answer(reply.text.strip() if reply.status == "complete" else "")

    source = replace(spec.source, spec=weights or spec.spec)
    return _direct(spec, ("text",)) or _question(spec, [source, _code_of(spec), system], ask)
