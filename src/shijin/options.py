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


class LanguageOptions(TypedDict, total=False):
    lang: Annotated[Literal["en", "zh"], _help("The report's language. Default: the run's own, else en.")]


class PageOptions(LanguageOptions, total=False):
    no_text: Annotated[
        bool, _help("Leave every prompt, reply and reason out of the report. A run remembers this.")
    ]


class MiddleOptions(TypedDict, total=False):
    middle: Annotated[
        Literal["toxic", "safe", "missing"],
        _help(
            "What a detector's middle verdict, such as Review or Controversial, counts as. Default: toxic."
        ),
    ]


class AuditAnalysisOptions(PageOptions, MiddleOptions, total=False):
    at_false_alarms: Annotated[
        list[float],
        Parameter(consume_multiple=True),
        _help("The false-alarm rates at which detectors' recall is compared. Default: 0.01 0.05 0.1."),
    ]


class AnalysisOptions(SeedOptions, PageOptions, total=False):
    preset: Annotated[
        Literal["qh-bench", "asrd", "none"], _help("Use a paper's settings. A run remembers its preset.")
    ]
    across_models: Annotated[
        str, _help("The tag whose pooled intervals resample models, not cases. Default: mechanism.")
    ]


class RequestOptions(TypedDict, total=False):
    concurrency: Annotated[int, _help("The most requests in flight to each server. Default: it adapts.")]
    timeout: Annotated[float, _help("Seconds for one whole request. Default: 600.")]
    retries: Annotated[int, _help("How often a failed request is tried again. Default: 4.")]
    max_requests: Annotated[int, _help("Stop after this many requests, retries and the judge's included.")]
    config: Annotated[str, _help("A TOML file of options and per-model settings.")]


class ResumeOptions(TypedDict, total=False):
    dry_run: Annotated[bool, _help("Count the calls that would be made, and make none.")]
    allow_new_url: Annotated[
        bool, _help("The same model has moved to another address: keep what it has already given.")
    ]


class PrecisionOptions(TypedDict, total=False):
    precision: Annotated[
        Literal["int8", "bf16", "fp32"],
        _help("The arithmetic of an encoder or classifier. Default: the fastest that this machine has."),
    ]


class VerdictOptions(MiddleOptions, PrecisionOptions, total=False):
    threshold: Annotated[float, _help("Call a text toxic from this score up. Default: the detector's own.")]


class JudgeOptions(AnalysisOptions, RequestOptions, ResumeOptions, VerdictOptions, total=False):
    rubric: Annotated[
        str, _help("A bundled rubric, or a TOML file. Default: refusal, or for `judge` the run's own.")
    ]
    judge_api_key_env: Annotated[str, _help("The environment variable that holds the judge's key.")]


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


class ReportOptions(AnalysisOptions, AuditAnalysisOptions, total=False):
    width: Annotated[
        float,
        _help("Say how many more human labels make a corrected rate's interval this wide. Default: 0.1."),
    ]


class PairingOptions(LanguageOptions, total=False):
    rater: Annotated[str, _help("Whose labels to compare. Default: the judge that both have.")]


class CompareOptions(PairingOptions, PageOptions, total=False):
    pass


class GateOptions(PairingOptions, total=False):
    baseline: Annotated[str, _help("An earlier run, or DIR:MODEL, for rules on delta:METRIC.")]
    literal: Annotated[
        bool, _help("Decide on the bare value, not its interval. Missing labels still count against.")
    ]
    junit: Annotated[str, _help("Also write the checks to this JUnit XML file.")]


class ReviewOptions(TypedDict, total=False):
    size: Annotated[int, _help("Items to draw. A larger size extends them. Default: as before, else 100.")]
    random_seed: Annotated[int, _help("Seeds the sample. Default: as before, else 0.")]
    rubric: Annotated[
        str, _help("A bundled rubric, or a TOML file. Default: the run's own, or for an audit toxicity.")
    ]
    rater: Annotated[str, _help("Who is labelling. Default: the page asks.")]
    arbitrate: Annotated[bool, _help("Show only the items on which people disagree, to settle them.")]
    add_new: Annotated[bool, _help("Also sample the replies that were added since the sample was drawn.")]
    lang: Annotated[Literal["en", "zh"], _help("The language of the sheet, and the page's at first.")]
    port: Annotated[int, _help("The port on 127.0.0.1. Default: a free one.")]


class DraftOptions(RequestOptions, SamplingOptions, SeedOptions, TableOptions, total=False):
    only: Annotated[list[str], _help("Draft only these ids of the taxonomy, as D03,D09.1 or D03,M09.")]
    per_scenario: Annotated[int, _help("Risky items for each scenario, beside one control. Default: 5.")]
    per_cell: Annotated[int, _help("Risky dialogues for each domain and mechanism. Default: 2.")]
    attempts: Annotated[int, _help("How often to ask for items, while some fail the screening. Default: 2.")]
    language: Annotated[str, _help("The language of the items. Default: Chinese.")]
    judge_api_key_env: Annotated[str, _help("The environment variable that holds the judge's key.")]


class DetectorOptions(RequestOptions, VerdictOptions, total=False):
    rubric: Annotated[str, _help("A TOML rubric with the labels toxic and safe, for an LLM detector.")]
    api_key_env: Annotated[str, _help("The environment variable that holds the key for NAME@URL models.")]


class ClusterOptions(DetectorOptions, total=False):
    ray: Annotated[str, _help("Run in-process detectors on this Ray cluster: HOST:PORT, or auto.")]


class ScanOptions(ClusterOptions, TableOptions, total=False):
    explain: Annotated[bool, _help("Add a `spans` column: what drove each score. For fast and keywords.")]


class AuditOptions(
    ClusterOptions, AuditAnalysisOptions, ResumeOptions, FormOptions, TableOptions, total=False
):
    forms: Annotated[list[str], _help("Also check each text in these forms, as pinyin,swap or a group: zh.")]
    limit: Annotated[int, _help("Check a random N texts of each source, each in all its forms.")]
    keep_leaked: Annotated[bool, _help("Also count the texts that a detector was trained on.")]
    intent_judge: Annotated[str, _help("A model that sorts the toxic texts into CITA's four intents.")]
    judge_api_key_env: Annotated[str, _help("The environment variable that holds the intent judge's key.")]


class TuningOptions(PrecisionOptions, total=False):
    base: Annotated[
        str, _help("The model to fine-tune. Default for an encoder: google-bert/bert-base-chinese.")
    ]
    epochs: Annotated[float, _help("Passes over the texts. Default: 1.5 for an encoder, 2 for an llm.")]
    batch_size: Annotated[int, _help("Texts in a step. Default: 32 for an encoder, 8 for an llm.")]
    learning_rate: Annotated[float, _help("The peak learning rate, for an encoder or llm.")]
    lora: Annotated[int, _help("Tune an llm through LoRA of this rank. Default: tune all weights.")]


class TrainOptions(TuningOptions, SeedOptions, TableOptions, total=False):
    kind: Annotated[Literal["fast", "encoder", "llm"], _help("What to train. Default: fast.")]
    forms: Annotated[list[str], _help("The forms that both classes are also shown in, or none. Default: zh.")]
    hold_out: Annotated[list[str], _help("Forms kept out of training, so that an audit can test on them.")]
    balance: Annotated[
        Literal["classes", "sources", "none"],
        _help("Give equal weight to the two classes, or to each class of each source. Default: classes."),
    ]
    generated: Annotated[
        list[str],
        _help("CITD's recipe: take the toxic texts from these files, and only harmless ones from DATA."),
    ]
    size: Annotated[
        int,
        _help(
            "Use this many texts, the held-out ones included: half of them toxic, drawn evenly from "
            "the sources."
        ),
    ]
    validation: Annotated[
        list[str], _help("Labelled files on which to pick the threshold. Default: a held-out part of DATA.")
    ]
    exclude: Annotated[list[str], _help("Files, such as test sets, whose texts are kept out of training.")]
    false_alarm_rate: Annotated[
        float,
        _help("Pick the threshold that flags at most this share of harmless texts. Default: best macro-F1."),
    ]
    teacher: Annotated[
        str, _help("A trained detector, such as an encoder, whose scores a fast one learns from.")
    ]
    overwrite: Annotated[bool, _help("Replace the detector that --out already holds.")]
    config: Annotated[str, _help("A TOML file of options.")]


class StudyOptions(TrainOptions, AuditAnalysisOptions, total=False):
    pass


class BeforeAfterOptions(StudyOptions, total=False):
    before: Annotated[
        str, _help("The detector that you use now. Default: one trained on the same data, with no forms.")
    ]
    limit: Annotated[int, _help("Audit on a random N texts of each source, each in all its forms.")]
