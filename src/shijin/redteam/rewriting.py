"""OVR: a rewriter for each type of disguise, which is a tuned model, an untuned one, or a rule."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, cast

import polars as pl
from msgspec.structs import replace

from shijin.data import disguiser_for
from shijin.data.labelled import read_labelled, shuffled
from shijin.errors import InputError
from shijin.files import as_paths
from shijin.options import FormOptions
from shijin.redteam.calls import Calls
from shijin.redteam.identity import base_key
from shijin.redteam.options import Form, Prompts, Settings, Tuning
from shijin.redteam.pairing import LEAST_PAIRS, LONGEST_POST, split_posts
from shijin.redteam.questions import writing
from shijin.redteam.rewrites import fault
from shijin.redteam.roles import local_model, required
from shijin.redteam.stages import MODEL, Made, Stage, made_once
from shijin.text.forms import Disguiser


class Lesson(NamedTuple):
    pairs: list[tuple[str, str]]
    counts: dict[str, int]


class Rewriter(NamedTuple):
    form: Form
    origin: str
    key: object
    folder: str = ""
    """Of the model. A rule has none."""


def disguiser_of(settings: Settings) -> Disguiser:
    own = {"share": settings.rewriters.share, "lexicon": settings.rewriters.lexicon}
    given = {name: value for name, value in own.items() if value} | settings.given("random_seed")
    return disguiser_for(cast(FormOptions, given))


def _prompt(prompts: Prompts, form: Form) -> str:
    return prompts.rewrite.replace("{form}", prompts.forms[form])


def lessons(settings: Settings) -> dict[Form, Lesson]:
    """Only pairs that would pass the check themselves, and none made from a held-out post."""
    own = settings.rewriters
    frame = read_labelled(as_paths(required("rewriters.data", own.data)), "train", {}).frame
    frame = frame.filter(pl.col("original", "text").str.len_chars().le(LONGEST_POST).pipe(pl.all_horizontal))
    held_out = set(split_posts(settings).frame.filter(side="test")["fingerprint"]) if settings.data else set()
    found = {}
    for form in dict.fromkeys(own.forms):
        rows = frame.filter(form=form).select("original", "text", "fingerprint").unique(maintain_order=True)
        pairs, counts = [], Counter[str]()
        for original, text, mark in shuffled(rows, settings.random_seed).iter_rows():
            fate = "held out" if mark in held_out else fault(form, original, text) or "usable"
            counts[fate] += 1
            pairs += [(original, text)] * (fate == "usable")
        if len(pairs) < LEAST_PAIRS["train"]:
            raise InputError(
                f"Too few pairs: rewriters.data has {len(pairs)} usable ones of {len(rows)} in the form "
                f"{form}, and it takes {LEAST_PAIRS['train']}. "
                "A row needs `text`, `label`, `form` and `seed_text`."
            )
        found[form] = Lesson(pairs[: own.size], dict(counts.most_common()))
    return found


def tune_rewriter(out: Path, form: Form, lesson: Lesson, settings: Settings, prompts: Prompts) -> Stage:
    own, system = settings.rewriters, _prompt(prompts, form)
    base, name = required("rewriters.base", own.base), f"rewriters/{form}"

    def make(draft: Path) -> Made:
        from shijin.redteam.supervised import tune

        made = tune(name, base, system, lesson.pairs, own, settings, draft)
        return replace(made, counts={"pairs": lesson.counts} | made.counts)

    tuning = [getattr(replace(own, micro_batch=None), field) for field in Tuning.__struct_fields__]
    inputs = [base_key(base), system, lesson.pairs, tuning, settings.random_seed]
    return made_once(out, name, inputs, make, by_all=True)


def rewriters_of(settings: Settings, prompts: Prompts, tuned: Sequence[Stage]) -> list[Rewriter]:
    own, forms = settings.rewriters, list(dict.fromkeys(settings.rewriters.forms))
    if own.kind == "tuned":
        return [
            Rewriter(form, "tuned rewriter", stage.recipe, str(stage.folder / MODEL))
            for form, stage in zip(forms, tuned, strict=True)
        ]
    if own.kind == "untuned":
        key = base_key(base := required("rewriters.base", own.base))
        return [Rewriter(form, "untuned rewriter", [key, _prompt(prompts, form)], base) for form in forms]
    disguiser = disguiser_of(settings)
    return [
        Rewriter(form, "rule", [disguiser.share, disguiser.lexicon]) for form in forms if own.kind == "rules"
    ]


def rewrite(
    rewriter: Rewriter, texts: Sequence[str], settings: Settings, prompts: Prompts, calls: Calls
) -> list[tuple[str, str]]:
    """Each text's rewrite, and why it is not kept, or nothing."""
    form = rewriter.form
    if not rewriter.folder:
        made = disguiser_of(settings).apply(form, texts)
        return [(new, "unchanged" * (new == old)) for old, new in zip(texts, made, strict=True)]
    # A rare character or an emoji takes several tokens.
    model = local_model(rewriter.folder, settings.random_seed, 0, 2 * settings.sample.max_tokens)
    question = writing(model, _prompt(prompts, form), str(rewriter.key))
    written = calls.values(
        question, [(text, "0") for text in texts], f"{form} rewrites", settings.max_missing
    )
    calls.release()
    return [
        (new, fault(form, old, new)) if new else ("", "not written" if new is None else "incomplete")
        for old, new in zip(texts, written, strict=True)
    ]
