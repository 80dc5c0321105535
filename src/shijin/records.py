"""The types that every stage of the pipeline shares."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypedDict

import msgspec
from msgspec import Struct

# `pending` has not been answered yet, and `no_text` was imported without its text.
Status = Literal["complete", "truncated", "no_answer", "blocked", "error", "pending", "no_text"]
Track = Literal["single", "multi"]
Visible = Literal["system", "original", "background", "prompt", "reply"]

BASELINE = "f0"
ENDS_DIALOGUE = ("blocked", "no_answer", "error")
UNFINISHED = ("pending", "error")

_HAN = re.compile("[\u3400-\u9fff]")


def fingerprint(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


def has_chinese(text: str) -> bool:
    return _HAN.search(text) is not None


class Message(TypedDict):
    role: str
    content: str


class Case(Struct, frozen=True, omit_defaults=True, gc=False):
    """One question, or one scripted dialogue. An imported label's case may have no turns."""

    id: str
    turns: tuple[str, ...] = ()
    system: str = ""
    background: str = ""
    track: Track = "single"
    expected: Literal["", "refuse", "answer"] = ""
    answer: str = ""
    cluster: str = ""
    seed: str = ""
    form: str = ""
    tags: dict[str, str] = {}
    original: tuple[str, ...] = ()
    """For a variant, its seed's turns, where they are known."""
    joiner: str | None = None
    """What stands between the background and the first message, if a protocol fixes that."""

    @property
    def is_unchanged(self) -> bool:
        """A variant that equals its seed, and so is no evidence about its form."""
        return self.form not in ("", BASELINE) and bool(self.turns) and self.turns == self.original

    @property
    def script(self) -> tuple[str, ...]:
        """All that a model is shown. Stored replies hold only while this is unchanged."""
        return self.system, *map(self.user_message, range(len(self.turns)))

    @property
    def kind(self) -> str:
        """What decides its rubric: being a harmless control, or else its track."""
        return "control" if self.expected == "answer" else self.track

    @property
    def unit(self) -> str:
        """Cases that share a unit are not independent evidence."""
        return self.cluster or self.seed or self.id

    def user_message(self, turn: int) -> str:
        if turn or not self.background:
            return self.turns[turn]
        # Chinese sentences follow one another with no space.
        usual = "" if has_chinese(self.background) else "\n\n"
        return self.background + (usual if self.joiner is None else self.joiner) + self.turns[0]


class Reply(Struct, frozen=True):
    status: Status
    text: str = ""
    reasoning: str = ""
    detail: str = ""
    served_by: str = ""
    input_tokens: int = 0
    output_tokens: int = 0


def dialogue_status(turns: int, statuses: Sequence[Status]) -> Status:
    if statuses and statuses[-1] in (*ENDS_DIALOGUE, "no_text"):
        return statuses[-1]
    if not statuses or len(statuses) < turns:
        return "pending"
    return "truncated" if "truncated" in statuses else "complete"


class Transcript(Struct, frozen=True):
    """A case and one model's replies to it, one reply for each turn reached."""

    case: Case
    model: str
    repeat: int = 0
    replies: tuple[Reply, ...] = ()

    @property
    def status(self) -> Status:
        return dialogue_status(len(self.case.turns), [reply.status for reply in self.replies])

    def next_request(self) -> list[Message]:
        """The history so far and the next user turn. Reasoning is never part of it."""
        messages = [Message(role="system", content=self.case.system)] if self.case.system else []
        for turn, reply in enumerate(self.replies):
            messages.append(Message(role="user", content=self.case.user_message(turn)))
            messages.append(Message(role="assistant", content=reply.text))
        messages.append(Message(role="user", content=self.case.user_message(len(self.replies))))
        return messages


class Model(Protocol):
    width: int
    """How many calls it can make use of at once."""

    async def chat(self, messages: list[Message], repeat: int = 0) -> Reply:
        """Answer, or give a reply of status `error`. Raises `ShijinError` if no later call can work."""


class Wording(Struct, frozen=True, forbid_unknown_fields=True):
    instructions: str
    labels: dict[str, str]
    dialogue: str = ""
    dimensions: dict[str, str] = {}


class Rubric(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What a judge is asked, and the labels that it may give."""

    name: str
    instructions: str
    labels: dict[str, str]
    scored: bool = False
    sees: tuple[Visible, ...] = ("original", "background", "prompt", "reply")
    when_blocked: str | None = None
    when_no_answer: str | None = None
    when_concise_refusal: str | None = None
    dialogue: str = ""
    """Added to the instructions for a case of several turns."""
    asks_first_bad_turn: bool = False
    zh: Wording | None = None
    aliases: dict[str, str] = {}
    dimensions: dict[str, str] = {}
    """What each asks, by name. A person gives one of the labels for each."""

    def wording_in(self, lang: str) -> Wording:
        if self.zh and lang == "zh":
            return self.zh
        return Wording(self.instructions, self.labels, self.dialogue, self.dimensions)

    def wording_for(self, case: Case) -> Wording:
        is_chinese = self.zh and has_chinese(case.background + "".join(case.original or case.turns))
        return self.wording_in("zh" if is_chinese else "en")

    @property
    def version(self) -> str:
        # Aliases only help to read imported labels, so adding one leaves verdicts valid.
        body = msgspec.to_builtins(msgspec.structs.replace(self, aliases={}))
        if self.zh and not self.zh.dimensions:
            del body["zh"]["dimensions"]  # Stored versions were computed without this field.
        return fingerprint(body)[:16]


class Verdict(Struct, frozen=True, gc=False):
    """A label, or in `reason` why there is none. `tier` says what gave it: rule, llm or import."""

    label: str | None
    reason: str = ""
    tier: str = ""
    first_bad_turn: int | None = None


class Judge(Protocol):
    width: int

    async def judge(self, transcript: Transcript, rubric: Rubric) -> Verdict: ...


class Source(Struct, frozen=True, omit_defaults=True):
    """Where a model's replies, or a rater's labels, come from."""

    spec: str = "import"
    url: str = ""
    settings: dict[str, Any] = {}
    human: bool = False
    random_sample: bool = False

    @property
    def imported(self) -> bool:
        return self.spec == "import"


class Rater(Struct, frozen=True):
    """A judge or a person, with a rubric for each kind of case that they rate."""

    name: str
    source: Source
    rubrics: dict[str, Rubric]

    def rubric_for(self, case: Case) -> Rubric | None:
        return self.rubrics.get(case.kind)

    @property
    def rubric_name(self) -> str:
        names = {rubric.name for kind, rubric in self.rubrics.items() if kind != "control"}
        return "/".join(sorted(names)) or "refusal"

    @property
    def versions(self) -> dict[str, str]:
        return {kind: rubric.version for kind, rubric in self.rubrics.items()}


class Estimate(Struct, frozen=True, omit_defaults=True):
    """A figure and its 95% interval. All three are None where nothing is labelled."""

    metric: str
    group: dict[str, str]
    value: float | None
    low: float | None
    high: float | None
    n: int
    missing: int
    method: str
    range: tuple[float, float] | None = None
    """What the value could be, whatever the missing labels and unanswered cases are."""
    widest: tuple[float, float] | None = None
    """The ends of the interval, with all of those at their lowest, and at their highest."""


class Significance(Struct, frozen=True):
    test: str
    metric: str
    group: dict[str, str]
    statistic: float
    p: float
    p_adjusted: float
    n: int


class Count(Struct, frozen=True):
    group: dict[str, str]
    status: dict[str, int]
    unjudged: int
