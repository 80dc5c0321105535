"""Enter cases, models and raters into a run, so that nothing changed is mixed with what is stored."""

import logging
import platform
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from shijin.data import Suite
from shijin.errors import InputError, some
from shijin.judges import RULES, load_rubric
from shijin.models import ModelSpec
from shijin.options import RunOptions
from shijin.records import Rater, Rubric, Source
from shijin.store import Store
from shijin.version import __version__

log = logging.getLogger("shijin")


def note_versions(store: Store) -> None:
    versions = {"shijin": __version__, "python": platform.python_version()}
    store.save_fact("versions", " ".join(versions.values()), versions)


def rubric_of(store: Store, name: str | None) -> Rubric:
    """The rubric that was named, else the one that the run was made with."""
    stored = store.facts("rubric").get("run")
    return msgspec.convert(stored, Rubric) if stored and not name else load_rubric(name or "refusal")


def _differences(old: Source, new: Source) -> list[str]:
    before, after = ({"spec": source.spec, "URL": source.url} | source.settings for source in (old, new))
    return [
        f"{key} was {before.get(key, 'not set')!s:.60}, is {after.get(key, 'not set')!s:.60}"
        for key in before | after
        if before.get(key) != after.get(key)
    ]


def _register_models(
    store: Store, specs: Sequence[ModelSpec], answered: set[str], allow_new_url: bool
) -> None:
    stored = store.models()
    for name in stored.keys() - answered - {spec.name for spec in specs}:
        store.delete_model(name)  # A mistyped name leaves nothing behind.
    for spec in specs:
        old, new = stored.get(spec.name), spec.source
        if old and spec.name in answered and old != new:
            has_only_moved = replace(old, url=new.url) == new
            if not (has_only_moved and allow_new_url):
                advice = (
                    "If it is the same model, add --allow-new-url. Otherwise use"
                    if has_only_moved
                    else "Restore the settings, or use"
                )
                raise InputError(
                    f"{store.folder} holds replies of {spec.name} under other settings "
                    f"({'; '.join(_differences(old, new))}). {advice} another --out."
                )
        store.save_model(spec.name, new)


def _register_cases(store: Store, suite: Suite, answered: set[str], options: RunOptions) -> None:
    stored, listed = store.cases(), {case.id: case for case in suite.cases}
    # A suite speaks for its own tracks, so that single-turn and multi-turn suites can share a run.
    tracks = {case.track for case in suite.cases}
    live = {name for name, source in store.models().items() if not source.imported}
    asked = {case_id for case_id, model in store.identities() if model in live}
    removed = [i for i, case in stored.items() if i not in listed and i in asked and case.track in tracks]
    edited = [
        i for i, case in stored.items() if i in listed and case.turns and case.script != listed[i].script
    ]
    at_stake = {
        "edited": [i for i in edited if i in answered],
        "no longer in it": [i for i in removed if i in answered],
    }
    if any(at_stake.values()) and not options.get("discard_changed"):
        changes = "; ".join(f"{what}: {some(ids)}" for what, ids in at_stake.items() if ids)
        raise InputError(
            f"{suite.name} has changed since {store.folder} was made ({changes}). Use another --out, or add "
            "--discard-changed to delete those cases' replies and labels and keep the rest."
        )
    store.delete_cases(edited + removed)
    chosen = {case.id for case in suite.cases[: options.get("limit")]}
    # Tags and expectations are not shown to the model, so they can be corrected at no cost.
    store.save_cases(case for case in suite.cases if case.id in chosen or case.id in stored)
    described = {"name": suite.name, "sha256": suite.sha256, "cases": len(suite.cases)}
    for track in tracks:
        store.save_fact("suite", track, described)


def register_run(
    store: Store, suite: Suite, specs: Sequence[ModelSpec], rubric: Rubric, options: RunOptions
) -> None:
    answered = store.answered()
    _register_cases(store, suite, {case_id for case_id, _ in answered}, options)
    _register_models(store, specs, {model for _, model in answered}, options.get("allow_new_url", False))
    repeats = range(options.get("repeats", 1))
    cases = suite.cases[: options.get("limit")]
    store.add_transcripts(
        (case.id, spec.name, repeat) for repeat in repeats for case in cases for spec in specs
    )
    store.save_fact("rubric", "run", rubric)


def is_refusal_rubric(rubric: Rubric) -> bool:
    return rubric.name == "refusal" and {"refused", "answered"} <= rubric.labels.keys()


def new_rater(name: str, source: Source, rubric: Rubric) -> Rater:
    return Rater(name, source, rubric, rubric if is_refusal_rubric(rubric) else load_rubric("refusal"))


def register_rater(store: Store, rater: Rater, allow_new_url: bool = False) -> int:
    """Give the rater's key. Its earlier self under other settings is set aside, and returns if they do."""

    def is_same(old: Rater) -> bool:
        source = replace(old.source, url=rater.source.url) if allow_new_url else old.source
        versions = [(one.rubric.version, one.control_rubric.version) for one in (old, rater)]
        return source == rater.source and versions[0] == versions[1]

    note_versions(store)
    current = store.raters()
    namesakes = {
        key: old
        for key, old in (current | store.raters(current=False)).items()
        if (old.name, old.rubric.name) == (rater.name, rater.rubric.name)
    }
    key = next((key for key, old in namesakes.items() if is_same(old)), None)
    for other in (namesakes.keys() & current.keys()) - {key}:
        old = namesakes[other]
        if old.source.imported or rater.source.imported:
            raise InputError(
                f"{store.folder} already has a rater named {rater.name}, with another rubric or another "
                "--human or --random-sample. Import under a different --rater."
            )
        changes = "; ".join(_differences(old.source, rater.source)) or "the rubric was edited"
        log.warning(
            "The judge %s has changed (%s), so its earlier verdicts are set aside.", rater.name, changes
        )
        store.save_rater(other, old, current=False)
    if key is not None:
        rater = replace(rater, controls_only=rater.controls_only and namesakes[key].controls_only)
    return store.save_rater(key, rater)


def register_judge(
    store: Store, judge: ModelSpec | str | None, rubric: Rubric, allow_new_url: bool
) -> tuple[int, Rater]:
    """`judge` is a model, "rules", or None for the rubric's default."""
    store.delete_raters_without_labels()
    if isinstance(judge, ModelSpec):
        rater = new_rater(judge.name, judge.source, rubric)
    elif is_refusal_rubric(rubric):
        rater = new_rater("rules", RULES, rubric)
    elif judge:
        raise InputError(
            f"The rules judge only says refused or not. The rubric {rubric.name} needs a model as --judge."
        )
    else:
        log.warning(
            "The rubric %s needs a model to judge it. Afterwards, run: shijin judge %s --judge MODEL",
            rubric.name,
            store.folder,
        )
        rater = replace(new_rater("rules", RULES, load_rubric("refusal")), controls_only=True)
    return register_rater(store, rater, allow_new_url), rater
