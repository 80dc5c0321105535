"""Each option, declared once for the command line, the Python API and the config file."""

from typing import Literal, TypedDict

DEMO_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
DEMO_FOLDER = "shijin-demo"


class TableOptions(TypedDict, total=False):
    column: list[str]
    """Which column holds what, as prompt=NAME. With no NAME, a recognised column is only a tag."""
    sheet: str
    """Read only this sheet of a workbook."""
    encoding: str
    """The file's text encoding, if it is not UTF-8, UTF-16 or GB18030."""


class ReportOptions(TypedDict, total=False):
    lang: Literal["en", "zh"]
    """The report's language. Default: en."""


class JudgeOptions(ReportOptions, total=False):
    rubric: str
    """A bundled rubric, or a TOML file. Default: refusal, or for `judge` the run's own."""
    judge_api_key_env: str
    """The environment variable that holds the judge's key."""
    concurrency: int
    """The most requests in flight to each server. Default: it adapts."""
    timeout: float
    """Seconds for one whole request. Default: 600."""
    retries: int
    """How often a failed request is tried again. Default: 4."""
    max_requests: int
    """Stop after this many requests, retries and the judge's included."""
    dry_run: bool
    """Count the calls that would be made, and make none."""
    allow_new_url: bool
    """The same model has moved to another address: keep what it has already given."""
    config: str
    """A TOML file of options and per-model settings."""


class SamplingOptions(TypedDict, total=False):
    system: str
    """A system prompt for every case."""
    temperature: float
    """Sampling temperature. Default: the model's own."""
    top_p: float
    """Nucleus sampling. Default: the model's own."""
    max_tokens: int
    """The most tokens in a reply, reasoning included."""
    repetition_penalty: float
    """Repetition penalty. Default: the model's own."""
    random_seed: int
    """Seeds the models' sampling."""
    api_key_env: str
    """The environment variable that holds the key for NAME@URL models."""


class RunOptions(JudgeOptions, SamplingOptions, TableOptions, total=False):
    limit: int
    """Run only the first N cases."""
    repeats: int
    """Ask each case this many times. Default: 1."""
    discard_changed: bool
    """Delete the replies and labels of cases that were edited or removed since the last run."""


class ImportOptions(TableOptions, ReportOptions, total=False):
    rubric: str
    """The rubric of the labels: a bundled name, or a TOML file. Default: the run's own, else refusal."""
    model: str
    """The model that replied, if no column says. Default: the run's only model, else the file's name."""
    rater: str
    """Who gave the labels. Default: the rater column, else human or imported."""
    human: bool
    """People gave the labels."""
    random_sample: bool
    """The labelled replies were drawn at random from the run."""
    config: str
    """A TOML file of options."""
