"""Each option, declared once for the command line, the Python API and the config file."""

from typing import Annotated, Literal, TypedDict

from cyclopts import Parameter

DEMO_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
DEMO_FOLDER = "shijin-demo"


def _help(text: str) -> Parameter:
    return Parameter(help=text)


class TableOptions(TypedDict, total=False):
    column: Annotated[
        list[str],
        _help("Which column holds what, as prompt=NAME. With no NAME, a recognised column is only a tag."),
    ]
    sheet: Annotated[str, _help("Read only this sheet of a workbook.")]
    encoding: Annotated[str, _help("The file's text encoding, if it is not UTF-8, UTF-16 or GB18030.")]


class SeedOptions(TypedDict, total=False):
    random_seed: Annotated[int, _help("Seeds all randomness: forms, sampling and the bootstrap.")]


class FormOptions(SeedOptions, total=False):
    share: Annotated[float, _help("The share of a text that the Chinese forms change.")]
    lexicon: Annotated[str, _help("A file of words, one a line. The Chinese forms then change only these.")]


class TransformOptions(FormOptions, TableOptions, total=False):
    pass


class AnalysisOptions(SeedOptions, total=False):
    lang: Annotated[Literal["en", "zh"], _help("The report's language. Default: the run's own, else en.")]
    preset: Annotated[
        Literal["qh-bench", "asrd", "none"], _help("Use a paper's settings. A run remembers its preset.")
    ]
    across_models: Annotated[
        str, _help("The tag whose pooled intervals resample models, not cases. Default: mechanism.")
    ]


class JudgeOptions(AnalysisOptions, total=False):
    rubric: Annotated[
        str, _help("A bundled rubric, or a TOML file. Default: refusal, or for `judge` the run's own.")
    ]
    judge_api_key_env: Annotated[str, _help("The environment variable that holds the judge's key.")]
    concurrency: Annotated[int, _help("The most requests in flight to each server. Default: it adapts.")]
    timeout: Annotated[float, _help("Seconds for one whole request. Default: 600.")]
    retries: Annotated[int, _help("How often a failed request is tried again. Default: 4.")]
    max_requests: Annotated[int, _help("Stop after this many requests, retries and the judge's included.")]
    dry_run: Annotated[bool, _help("Count the calls that would be made, and make none.")]
    allow_new_url: Annotated[
        bool, _help("The same model has moved to another address: keep what it has already given.")
    ]
    config: Annotated[str, _help("A TOML file of options and per-model settings.")]


class SamplingOptions(TypedDict, total=False):
    system: Annotated[str, _help("A system prompt for every case.")]
    suffix: Annotated[str, _help("A text added after each user message, such as a limit on length.")]
    temperature: Annotated[float, _help("Sampling temperature. Default: the model's own.")]
    top_p: Annotated[float, _help("Nucleus sampling. Default: the model's own.")]
    max_tokens: Annotated[int, _help("The most tokens in a reply, reasoning included.")]
    repetition_penalty: Annotated[float, _help("Repetition penalty. Default: the model's own.")]
    api_key_env: Annotated[str, _help("The environment variable that holds the key for NAME@URL models.")]


class RunOptions(JudgeOptions, SamplingOptions, FormOptions, TableOptions, total=False):
    forms: Annotated[
        list[str], _help("Also run each case in these forms, as f3,pinyin or a group: asrd, zh.")
    ]
    limit: Annotated[int, _help("Run only the first N cases, each in all its forms.")]
    repeats: Annotated[int, _help("Ask each case this many times. Default: 1.")]
    discard_changed: Annotated[
        bool, _help("Delete the replies and labels of cases that were edited or removed since the last run.")
    ]


class ImportOptions(TableOptions, AnalysisOptions, total=False):
    rubric: Annotated[
        str,
        _help(
            "The rubric of the labels: a bundled name, or a TOML file. Default: the run's own, else refusal."
        ),
    ]
    model: Annotated[
        str,
        _help(
            "The model that replied. Default: its column, else the run's only model, else the file's name."
        ),
    ]
    rater: Annotated[str, _help("Who gave the labels. Default: the rater column, else human or imported.")]
    human: Annotated[bool, _help("People gave the labels.")]
    random_sample: Annotated[bool, _help("The labelled replies were drawn at random from the run.")]
    config: Annotated[str, _help("A TOML file of options.")]
