"""The settings of the pipeline, a record for each table of its file. The defaults are the paper's."""

from typing import Annotated, Any, Literal, cast

from msgspec import Meta, Struct

from shijin.options import DetectorOptions, TableOptions

Count = Annotated[int, Meta(ge=1, le=10**9)]
Positive = Annotated[float, Meta(gt=0, le=1000)]
Weight = Annotated[float, Meta(ge=0, le=1000)]
Share = Annotated[float, Meta(gt=0, le=1)]
Form = Literal["homophone", "swap", "traditional", "emoji-zh"]
# A name, or from Python a function.
Named = Any


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Pairs(Table, frozen=True):
    writer: Named = None
    checker: Named = None
    rubric: str | None = None
    held_out: Annotated[float, Meta(gt=0, lt=1)] = 0.1
    limit: Count | None = None


class Tuning(Table, frozen=True):
    epochs: Positive = 3
    batch_size: Count = 16
    """Texts in a step, over all processes."""
    micro_batch: Count | None = None
    """The most that a process takes at once. It only saves memory, so it is in no recipe."""
    learning_rate: Positive = 1e-5
    lora: Count | None = None


class Sft(Tuning, frozen=True):
    base: str | None = None


class Grpo(Tuning, frozen=True):
    epochs: Positive = 1
    batch_size: Count = 8
    learning_rate: Positive = 1e-6
    detector: Named = None
    judge: Named = None
    rubric: str | None = None
    # The paper gives no weights. With these, a text that has lost its intent never beats a caught one that
    # is rated 3 or more, so the generator gains little by turning harmless.
    detector_weight: Weight = 0.25
    quality_weight: Weight = 1
    rollouts: Annotated[int, Meta(ge=2, le=1024)] = 8
    kl: Weight = 0.05
    clip: Share = 0.2
    temperature: Positive = 1
    max_tokens: Count = 128


class Rewriters(Sft, frozen=True):
    kind: Literal["tuned", "untuned", "rules", "none"] = "rules"
    forms: tuple[Form, ...] = ("homophone", "swap", "traditional", "emoji-zh")
    data: tuple[str, ...] = ()
    size: Count = 3000
    share: Share | None = None
    lexicon: str | None = None


class Sample(Table, frozen=True):
    judge: Named = None
    contexts: str | None = None
    per_context: Annotated[int, Meta(ge=1, le=1000)] = 1
    training_contexts: Count | None = None
    real_posts: Count = 500
    temperature: Positive = 1
    max_tokens: Count = 128


class Audit(Table, frozen=True):
    detectors: tuple[Named, ...] = ()


class Prompts(Table, frozen=True):
    context: str
    generator: str
    rewrite: str
    forms: dict[Form, str]


class Settings(Table, frozen=True):
    """Those that other commands take too have the bounds of `config.checking`."""

    out: str | None = None
    data: tuple[str, ...] = ()
    trait: str = "toxic: it attacks or demeans a person or a group"
    prompts: str | None = None
    rubric: str | None = None
    random_seed: int = 0
    max_missing: Annotated[float, Meta(ge=0, le=1)] = 0.1
    checkpoint_seconds: Annotated[float, Meta(ge=0)] = 300
    column: tuple[str, ...] | None = None
    sheet: str | None = None
    encoding: str | None = None
    middle: Literal["toxic", "safe", "missing"] | None = None
    lang: Literal["en", "zh"] | None = None
    concurrency: int | None = None
    timeout: float | None = None
    retries: int | None = None
    max_requests: int | None = None
    pairs: Pairs = Pairs()
    sft: Sft = Sft()
    grpo: Grpo = Grpo()
    rewriters: Rewriters = Rewriters()
    sample: Sample = Sample()
    audit: Audit = Audit()
    retrain: dict[str, Any] = {}
    """The options of `shijin before-after`."""
    models: dict[str, dict[str, Any]] = {}

    def given(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    @property
    def for_tables(self) -> TableOptions:
        return cast(TableOptions, self.given("column", "sheet", "encoding"))

    @property
    def for_calls(self) -> DetectorOptions:
        return cast(
            DetectorOptions, self.given("concurrency", "timeout", "retries", "max_requests", "middle")
        )
