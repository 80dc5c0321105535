"""Put a random sample of an audit's texts into an ordinary run, where people can label them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from shijin.analysis.audit.checked import checked_by, with_intents
from shijin.data.labelled import TAG
from shijin.detectors.checks import LABELS
from shijin.errors import InputError
from shijin.judges import load_rubric
from shijin.options import ReviewOptions
from shijin.records import BASELINE, Case, Reply, Source, Verdict, fingerprint
from shijin.reviewing.sample import in_random_order, is_in_use, seed_and_size
from shijin.runner import keep_rubrics, note_command
from shijin.runner.raters import new_rater, register_rater, rubrics_of
from shijin.store import Store
from shijin.store.audit import Audit
from shijin.store.sampled import stored_sample

MODEL, TRUTH = "texts", "input_label"


def _items(audit: Audit) -> pl.DataFrame:
    """A variant that equals its original is no text of its own."""
    items = with_intents(audit, audit.items()).filter(~pl.col("unchanged"))
    name = pl.format("{}/{}", "source", "id")
    numbered = pl.format("{}#{}", name, pl.int_range(1, pl.len() + 1))
    return items.with_columns(case=pl.when(name.is_first_distinct()).then(name).otherwise(numbered))


def _case(row: Mapping[str, Any], texts: pl.Series) -> Case:
    tags = {name.removeprefix(TAG): value for name, value in row.items() if name.startswith(TAG) and value}
    has_original = row["form"] != BASELINE and row["original_key"] is not None
    return Case(
        row["case"],
        cluster=str(row["unit"]),
        seed=f"{row['source']}/{row['seed']}",
        form=row["form"],
        tags={"source": row["source"]} | tags,
        original=(texts[row["original_key"]],) if has_original else (),
    )


def _labels(audit: Audit, drawn: pl.DataFrame) -> Iterator[tuple[str, Sequence[str | None]]]:
    yield TRUTH, ["toxic" if is_toxic else "safe" for is_toxic in drawn["toxic"]]
    middle = audit.store.facts("analysis").get("middle")
    for detector in audit.detectors():
        verdicts = checked_by(audit, detector, drawn, middle).verdicts
        yield detector.name, [LABELS.get(verdict) for verdict in verdicts.tolist()]


def _add_verdicts(audit: Audit, run: Store, keys: Sequence[int], drawn: pl.DataFrame) -> None:
    rubric = load_rubric("toxicity")
    for name, labels in _labels(audit, drawn):
        rater = new_rater(name, Source(), {"single": rubric, "multi": rubric})
        rater_key, rater = register_rater(run, rater)
        version = rater.versions["single"]
        for key, label in zip(keys, labels, strict=True):
            verdict = Verdict(label, "" if label else "the detector gave no verdict", "import")
            run.save_verdict(key, rater_key, version, verdict)


def copy_sample(store: Store, run: Store, options: ReviewOptions) -> None:
    """A text's key in the run is its row in the audit, so that both put the texts in the same order."""
    audit, old = Audit(store), stored_sample(run)
    items, (random_seed, size) = _items(audit), seed_and_size(run, options)
    digest = fingerprint([items[column].to_list() for column in ("case", "key")])
    origin = run.facts("origin").get("audit")
    if run.models() and not origin:
        raise InputError(f"{run.folder} holds another run. Move it, so that the audit's sample can go there.")
    if origin and old and (origin["digest"], old.random_seed) != (digest, random_seed):
        if is_in_use(run, old) or any(rater.source != Source() for rater in run.raters().values()):
            raise InputError(
                f"The texts of {store.folder}, or the seed, have changed since labelling began. To go on "
                f"with that sample, review {run.folder}. For a new one, move that folder first."
            )
        run.delete_cases(list(run.cases()))
        run.delete_facts("sample")
    size = max(size, len(run.cases()))
    keys = in_random_order(range(1, len(items) + 1), len(items), random_seed)[:size]
    drawn, texts = items[[key - 1 for key in keys]], audit.texts()
    run.save_model(MODEL, Source())
    run.save_cases(_case(row, texts) for row in drawn.iter_rows(named=True))
    for key, case_id, text in zip(keys, drawn["case"], texts.gather(drawn["key"]), strict=True):
        run.database.execute("INSERT OR IGNORE INTO transcripts VALUES (?, ?, ?, 0)", (key, case_id, MODEL))
        run.save_reply(key, 0, Reply("complete", text))
    run.save_fact("origin", "audit", {"digest": digest, "texts": len(items)})
    rubrics = rubrics_of(run, options.get("rubric", "toxicity"))
    keep_rubrics(run, rubrics)
    note_command(
        run, {name: value for name, value in store.facts("analysis").items() if name in ("lang", "no_text")}
    )
    if rubrics["single"].name == "toxicity" or any(rater.name == TRUTH for rater in run.raters().values()):
        _add_verdicts(audit, run, keys, drawn)
