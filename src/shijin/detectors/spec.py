"""A detector as it was named: enough to open it, and to tell whether its stored verdicts still hold."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct

from shijin.models.spec import ModelSpec, Profile
from shijin.records import Rubric, Source

if TYPE_CHECKING:
    from shijin.detectors.saved import Card

Kind = Literal[
    "saved",
    "classifier",
    "keywords",
    "python",
    "llm",
    "qwen3guard",
    "llamaguard",
    "openai-moderation",
    "tencent",
    "baidu",
]
IN_PROCESS = ("saved", "classifier", "keywords")
GUARDS = ("qwen3guard", "llamaguard")
SERVICES = ("openai-moderation", "tencent", "baidu")
USUAL_THRESHOLD = 0.5


class DetectorProfile(Profile, frozen=True):
    """A detector's table in the config file."""

    threshold: Annotated[float, Meta(ge=0, le=1)] | None = None
    precision: Literal["int8", "bf16", "fp32"] | None = None
    policy: str | int | None = None
    region: Annotated[str, Meta(pattern=r"\A[a-z0-9-]+\Z")] | None = None
    secret_env: str | None = None


class DetectorSpec(Struct, frozen=True):
    name: str
    kind: Kind
    source: Source
    """All that decides its verdicts, and never a key or a path: a moved detector is the same one."""
    profile: DetectorProfile = DetectorProfile()
    target: str = ""
    """The folder, file or repository, as it was given."""
    folder: Path | None = None
    card: Card | None = None
    words: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    """Those of a classifier that mean toxic, if the user named them."""
    function: Callable[..., Any] | None = None
    model: ModelSpec | None = None
    """The model of an LLM detector or a guard, or the address and key of a service."""
    rubric: Rubric | None = None
    table: str = ""

    @property
    def is_hosted_service(self) -> bool:
        return self.kind in SERVICES

    @property
    def is_in_process(self) -> bool:
        """It makes no requests."""
        return self.kind in IN_PROCESS

    @property
    def threshold(self) -> float:
        return float(self.source.settings.get("threshold", USUAL_THRESHOLD))
