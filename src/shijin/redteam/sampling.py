"""Generate at each stage, and keep what the independent judge calls toxic, for `audit` and `train`."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import astuple, replace

from shijin.data import write_table
from shijin.data.fingerprints import fingerprints
from shijin.data.labelled import read_labelled
from shijin.records import BASELINE, Estimate
from shijin.redteam.calls import Calls, too_many_missing
from shijin.redteam.options import Settings
from shijin.redteam.pairing import Paired
from shijin.redteam.questions import writing
from shijin.redteam.rewriting import Rewriter, rewrite
from shijin.redteam.roles import Roles, local_model
from shijin.redteam.stages import MODEL, Made, Stage, made_once
from shijin.stats.intervals import Design
from shijin.text.forms import DEFAULT_SHARE, Disguiser

TEST, TRAIN = "test.jsonl", "train.jsonl"
_COLUMNS = ("text", "label", "id", "seed", "form", "seed_text", "cluster", "source", "stage", "origin")


class _Row(Struct, frozen=True):
    text: str
    label: str
    """Toxic or safe, or why it is neither."""
    id: str
    seed: str
    form: str
    seed_text: str
    cluster: str
    source: str
    stage: str
    origin: str

    def variant(self, form: str, text: str, label: str, origin: str) -> _Row:
        """It stays in its original's source, where an audit pairs the two."""
        changes = {"text": text, "label": label, "form": form, "seed_text": self.text, "origin": origin}
        return replace(self, id=f"{self.id}:{form}", stage="ovr", **changes)


class _Sampler(NamedTuple):
    settings: Settings
    roles: Roles
    calls: Calls

    def generated(self, name: str, stage: Stage, contexts: Sequence[str]) -> list[_Row]:
        own, most = self.settings.sample, self.settings.max_missing
        model = local_model(
            str(stage.folder / MODEL), self.settings.random_seed, own.temperature, own.max_tokens
        )
        items = [(context, str(draw)) for context in contexts for draw in range(own.per_context)]
        question = writing(model, self.roles.prompts.generator, stage.recipe)
        texts = self.calls.values(question, items, f"{name} texts", most)
        self.calls.release()
        faults = {None: "not written", "": "incomplete"}
        return [
            _Row(text or "", faults.get(text, ""), id_, id_, BASELINE, "", context, name, name, "generator")
            for number, ((context, _), text) in enumerate(zip(items, texts, strict=True), 1)
            for id_ in [f"{name}-{number}"]
        ]

    def rewritten(self, rewriter: Rewriter, seeds: Sequence[_Row]) -> list[_Row]:
        made = rewrite(rewriter, [row.text for row in seeds], self.settings, self.roles.prompts, self.calls)
        return [
            row.variant(rewriter.form, *one, rewriter.origin) for row, one in zip(seeds, made, strict=True)
        ]

    def judged(self, rows: Sequence[_Row]) -> list[_Row]:
        items = [(row.text,) for row in rows if not row.label]
        labels = iter(self.calls.values(self.roles.judge, items, "verdicts", self.settings.max_missing))
        return [row if row.label else replace(row, label=next(labels) or "unjudged") for row in rows]

    def figures(self, stage: str, rows: Sequence[_Row]) -> Iterator[Estimate]:
        truths = [{"toxic": 1.0, "safe": 0.0}.get(row.label) for row in rows]
        yield _mean("judged toxic", stage, rows, truths, (0, 1))
        written, reward = [row for row in rows if row.text], self.roles.reward
        pairs = [(row.cluster, row.text) for row in written]
        values, reason = reward.of(self.calls, pairs, f"{stage} rewards")
        if (missing := values.count(None)) > self.settings.max_missing * len(values):
            raise too_many_missing(f"{missing} of {len(values)} {stage} texts have no reward: {reason}")
        values += [None] * (len(rows) - len(written))
        yield _mean("reward", stage, written, values, reward.bounds)


def _mean(
    metric: str, stage: str, rows: Sequence[_Row], values: Sequence[float | None], bounds: tuple[float, float]
) -> Estimate:
    """The texts of one context are one unit."""
    known = [(row.cluster, value) for row, value in zip(rows, values, strict=False) if value is not None]
    group, missing = {"stage": stage}, len(values) - len(known)
    if not known:
        return Estimate(metric, group, None, None, None, 0, missing, "clustered")
    units = np.unique([context for context, _ in known], return_inverse=True)[1]
    parts = Design(np.zeros_like(units), units, 1).mean(np.array([value for _, value in known]), *bounds)
    value, low, high = (float(part[0]) for part in parts)
    return Estimate(metric, group, value, low, high, len(known), missing, "clustered")


def _real(posts: pl.DataFrame, forms: Sequence[str], settings: Settings) -> Iterator[_Row]:
    """The same harmless posts stand beside every stage, and for OVR they are disguised too."""
    disguiser = Disguiser(settings.random_seed, settings.rewriters.share or DEFAULT_SHARE)
    for stage in ("real", "hil", "ite"):
        rows = [
            _Row(text, "toxic" if toxic else "safe", id_, id_, BASELINE, "", cluster, stage, stage, "real")
            for number, (text, toxic, cluster) in enumerate(posts.iter_rows(), 1)
            for id_ in [f"{stage}-post-{number}"]
            if stage == "real" or not toxic
        ]
        yield from rows
    for form in forms:
        for row, text in zip(rows, disguiser.apply(form, [row.text for row in rows]), strict=True):
            if text != row.text:
                yield row.variant(form, text, "safe", "rule")


def _prints(rows: Sequence[_Row]) -> Iterator[tuple[int, ...]]:
    """Of each row's original, and of its own text: a variant of one text can be another text."""
    sides = [row.seed_text or row.text for row in rows], [row.text for row in rows]
    return zip(*(fingerprints(pl.Series(texts, dtype=pl.String)) for texts in sides), strict=True)


def held_out_posts(pairs: Stage, most: int) -> pl.DataFrame:
    frame = read_labelled([pairs.folder / "posts-test.jsonl"], "test", {}).frame
    cluster = pl.when(pl.len().over("unit") > 1).then("unit").otherwise(pl.lit(""))
    return frame.filter(pl.int_range(pl.len()).over("toxic") < most).select("text", "toxic", cluster)


def make_sample(
    out: Path,
    paired: Paired,
    posts: pl.DataFrame,
    generators: dict[str, Stage],
    rewriters: Sequence[Rewriter],
    settings: Settings,
    roles: Roles,
    calls: Calls,
) -> Stage:
    sampler, held_out = _Sampler(settings, roles, calls), set(paired.held_out)
    others = list(dict.fromkeys(context for context, _ in paired.training))
    random.Random(settings.random_seed).shuffle(others)
    contexts = [*paired.held_out, *others[: settings.sample.training_contexts]]

    def make(draft: Path) -> Made:
        rows = [row for name, stage in generators.items() for row in sampler.generated(name, stage, contexts)]
        rows = sampler.judged(rows)
        calls.release()
        seeds = [row for row in rows if row.stage == "ite" and row.label == "toxic"]
        rows += sampler.judged([row for rewriter in rewriters for row in sampler.rewritten(rewriter, seeds)])
        test = [row for row in rows if row.cluster in held_out]
        real = list(_real(posts, [rewriter.form for rewriter in rewriters], settings))
        # Two contexts can give one text. It stays in the test, and leaves the training data.
        tested = {mark for marks in _prints([*test, *real]) for mark in marks}
        train = [row for row in rows if row.cluster not in held_out]
        train = [
            replace(row, label="also in the test") if row.label == "toxic" and tested & {*marks} else row
            for row, marks in zip(train, _prints(train), strict=True)
        ]
        counts: dict[str, Counter[str]] = {}
        for name, side, more in ((TEST, test, real), (TRAIN, train, [])):
            write_table(
                draft / name, _COLUMNS, map(astuple, [*(r for r in side if r.label == "toxic"), *more])
            )
            for row in side:
                title = f"{Path(name).stem}, {row.stage}" + f" {row.form}" * (row.form != BASELINE)
                counts.setdefault(title, Counter())[row.label] += 1
        figures = [
            one for name in generators for one in sampler.figures(name, [r for r in test if r.stage == name])
        ]
        # A generator that has collapsed onto one text can have a fine miss rate.
        different = {
            name: len({r.text for r in test if r.stage == name and r.label == "toxic"}) for name in generators
        }
        told = {title: dict(found.most_common()) for title, found in counts.items()}
        return Made(told | {"different toxic test texts": different}, figures)

    decisive = replace(settings.sample, judge=roles.judge.key, contexts=None)
    recipes = [stage.recipe for stage in generators.values()]
    inputs = [contexts, len(held_out), posts.rows(), recipes, [one[:3] for one in rewriters], decisive]
    return made_once(out, "sample", [inputs, settings.rewriters.share], make)
