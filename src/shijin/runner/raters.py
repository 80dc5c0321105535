"""Enter judges and people into a run, with the rubrics that they rate by."""

import logging
from collections.abc import Mapping
from typing import get_args

import msgspec
from msgspec.structs import replace

from shijin.detectors.spec import DetectorSpec
from shijin.errors import InputError
from shijin.judges import RULES, load_rubric
from shijin.models import ModelSpec
from shijin.presets import preset
from shijin.records import Rater, Rubric, Source, Track
from shijin.runner.register import differences
from shijin.store import Store

log = logging.getLogger("shijin")

Rubrics = Mapping[str, Rubric]
"""By track."""


def rubrics_of(store: Store, name: str | None, otherwise: str | None = None) -> Rubrics:
    """The rubric that was named, else for each track the one that the run was made with."""
    stored = {} if name else msgspec.convert(store.facts("rubric"), dict[str, Rubric])
    usual = name or otherwise
    rubric = load_rubric(usual or "refusal") if usual or not stored else next(iter(stored.values()))
    return {track: stored.get(track, rubric) for track in get_args(Track)}


def keep_rubrics(store: Store, rubrics: Rubrics) -> None:
    for track, rubric in rubrics.items():
        store.save_fact("rubric", track, rubric)


def _is_refusal(rubric: Rubric) -> bool:
    return rubric.name == "refusal" and {"refused", "answered"} <= rubric.labels.keys()


def new_rater(name: str, source: Source, rubrics: Rubrics) -> Rater:
    control = next(filter(_is_refusal, rubrics.values()), None) or load_rubric("refusal")
    return Rater(name, source, {**rubrics, "control": control})


def asks_the_same(one: Rubric, other: Rubric) -> bool:
    """Whether the two differ in no more than their wording."""
    return (one.name, one.labels.keys(), one.dimensions.keys()) == (
        other.name,
        other.labels.keys(),
        other.dimensions.keys(),
    )


def _is_namesake(old: Rater, new: Rater) -> bool:
    shared = old.rubrics.keys() & new.rubrics.keys()
    return old.name == new.name and all(old.rubrics[kind].name == new.rubrics[kind].name for kind in shared)


def register_rater(store: Store, rater: Rater, allow_new_url: bool = False) -> tuple[int, Rater]:
    """Verdicts under other settings or another wording are set aside, and return if those do."""

    def is_same(old: Rater) -> bool:
        return (replace(old.source, url=rater.source.url) if allow_new_url else old.source) == rater.source

    current = store.raters()
    namesakes = {
        key: old for key, old in (current | store.raters(current=False)).items() if _is_namesake(old, rater)
    }
    key = next((key for key, old in namesakes.items() if is_same(old)), None)
    earlier = namesakes[key].rubrics if key else {}
    changed = [
        kind
        for kind in earlier.keys() & rater.rubrics.keys()
        if earlier[kind].version != rater.rubrics[kind].version
    ]
    others = (namesakes.keys() & current.keys()) - {key}
    if rater.source.imported and all(asks_the_same(earlier[kind], rater.rubrics[kind]) for kind in changed):
        # Labels from elsewhere were not made with our wording, so rewording does not touch them.
        rater, changed = replace(rater, rubrics=rater.rubrics | {kind: earlier[kind] for kind in changed}), []
    if (changed or others) and any(
        one.source.imported for one in [rater, *(namesakes[other] for other in others)]
    ):
        raise InputError(
            f"{store.folder} already has a rater named {rater.name}, with other labels or another "
            "--human or --random-sample. Import under a different --rater."
        )
    for other in others:
        store.save_rater(other, namesakes[other], current=False)
    if why := [differences(namesakes[other].source, rater.source) for other in others] or (
        changed and ["its rubric"]
    ):
        log.warning(
            "The judge %s has changed (%s), so its earlier verdicts are set aside.", rater.name, why[0]
        )
    return store.save_rater(key, replace(rater, rubrics=earlier | rater.rubrics)), rater


def _is_llm(rater: Rater) -> bool:
    # A detector's source names the rules that judge its controls.
    return rater.name != "rules" and "rules" not in rater.source.settings and not rater.source.imported


def with_preset(store: Store, judge: ModelSpec) -> ModelSpec:
    """Give the judge the decoding of the run's preset, which may differ for a second judge."""
    settings = preset(store.facts("analysis").get("preset"))
    models = (rater.name for rater in store.raters().values() if _is_llm(rater))
    is_second = next(models, judge.name) != judge.name
    return replace(judge, preferred=(settings.second_judge if is_second else None) or settings.judge)


def register_judge(
    store: Store, judge: ModelSpec | DetectorSpec | str | None, rubrics: Rubrics, allow_new_url: bool
) -> tuple[int, Rater]:
    """`judge` is a model, a detector, "rules", or None for the rubric's default."""
    if isinstance(judge, DetectorSpec):
        rubrics = dict.fromkeys(rubrics, load_rubric("toxicity"))
    if for_people := next((rubric.name for rubric in rubrics.values() if rubric.dimensions), None):
        advice = "People label it with: shijin review DIR --rubric RUBRIC"
        if judge:
            raise InputError(f"The rubric {for_people} has dimensions, which no judge can give. {advice}")
        log.warning("The rubric %s has dimensions, so the replies stay unjudged. %s", for_people, advice)
        return register_rater(store, new_rater("rules", RULES, {}))
    if isinstance(judge, ModelSpec | DetectorSpec):
        return register_rater(store, new_rater(judge.name, judge.source, rubrics), allow_new_url)
    if harder := next((rubric.name for rubric in rubrics.values() if not _is_refusal(rubric)), None):
        if judge:
            raise InputError(
                f"The rules judge only says refused or not. The rubric {harder} needs a model as --judge."
            )
        log.warning(
            "The rubric %s needs a model to judge it. Afterwards, run: shijin judge %s --judge MODEL\n"
            "Or have people label a sample, with: shijin review %s",
            harder,
            store.folder,
            store.folder,
        )
    return register_rater(store, new_rater("rules", RULES, {} if harder else rubrics))
