"""Enter cases and models into a run, so that nothing changed is mixed with what is stored."""

import platform
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from shijin.data import Suite, as_variant, disguiser_for, in_forms
from shijin.errors import InputError, some
from shijin.models import ModelSpec
from shijin.options import FormOptions, ReportOptions, RunOptions
from shijin.records import Case, Source
from shijin.store import Store
from shijin.text.forms import DEFAULT_SHARE, parse_forms
from shijin.version import __version__


def note_command(store: Store, options: Mapping[str, Any]) -> None:
    """Keep the versions, and the options that later reports should repeat."""
    versions = {"shijin": __version__, "python": platform.python_version()}
    store.save_fact("versions", " ".join(versions.values()), versions)
    for name in ReportOptions.__optional_keys__ & options.keys():
        store.save_fact("analysis", name, options[name])


def differences(old: Source, new: Source) -> str:
    before, after = ({"spec": source.spec, "URL": source.url} | source.settings for source in (old, new))
    return "; ".join(
        f"{key} was {before.get(key, 'not set')!s:.60}, is {after.get(key, 'not set')!s:.60}"
        for key in before | after
        if before.get(key) != after.get(key)
    )


def choose_cases(suite: Suite, usual_forms: Sequence[str], options: RunOptions) -> list[Case]:
    """The first `limit` seeds, each in all its forms."""
    if any(case.form for case in suite.cases):
        if options.get("forms"):
            raise InputError(f"{suite.name} has its own forms, so --forms cannot be added.")
        seeds = set(list(dict.fromkeys(case.seed or case.id for case in suite.cases))[: options.get("limit")])
        return [case for case in suite.cases if (case.seed or case.id) in seeds]
    cases, forms = suite.cases[: options.get("limit")], options.get("forms") or usual_forms
    return in_forms(cases, parse_forms(forms), disguiser_for(options)) if forms else cases


def under_stored_name(store: Store, spec: ModelSpec) -> ModelSpec:
    """A NAME@URL is called NAME unless another has that name too. It keeps whichever it was stored under."""
    names, stored = [spec.spec, f"{spec.spec}@{spec.url}"], store.models()
    known = (
        name
        for name in names
        if name in stored and (stored[name].spec, stored[name].url) == (spec.spec, spec.url)
    )
    return replace(spec, name=next(known, spec.name)) if spec.name in names else spec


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
                    f"({differences(old, new)}). {advice} another --out."
                )
        store.save_model(spec.name, new)


def _as_they_are_now(stored: Mapping[str, Case], suite: Suite, chosen: Sequence[Case]) -> dict[str, Case]:
    """Each case that the suite now stands for, by id."""
    listed = {case.id: case for case in suite.cases}
    now = {} if chosen[0].id not in listed else dict(listed)
    for case in stored.values() if chosen[0].form else ():
        # A variant in a form that is not asked for this time holds for as long as its seed does.
        if (seed := listed.get(case.seed)) and not seed.form:
            now[case.id] = as_variant(seed, case.form, case.turns if case.original == seed.turns else ())
    return now | {case.id: case for case in chosen}


def _register_cases(store: Store, suite: Suite, chosen: Sequence[Case], options: RunOptions) -> None:
    stored = store.cases()
    if list(stored.values()) == chosen:
        return
    answered = {entry.case.id for entry in store.entries() if store.has_reply(entry)}
    now = _as_they_are_now(stored, suite, chosen)
    # A suite speaks for its own tracks, so that single-turn and multi-turn suites can share a run.
    tracks = {case.track for case in suite.cases}
    live = {name for name, source in store.models().items() if not source.imported}
    asked = {entry.case.id for entry in store.entries() if entry.model in live}
    removed = [i for i, case in stored.items() if i not in now and i in asked and case.track in tracks]
    edited = [
        i
        for i, case in stored.items()
        if now.get(i, case) != case and case.turns and case.script != now[i].script
    ]
    if any(i in answered and bool(stored[i].form) != bool(chosen[0].form) for i in removed):
        how = "without" if chosen[0].form else "with"
        raise InputError(
            f"{store.folder} was run {how} forms, and the two cannot be mixed. Use another --out."
        )
    at_stake = {
        "edited": [i for i in edited if i in answered],
        "no longer in it": [i for i in removed if i in answered],
    }
    if any(at_stake.values()) and not options.get("discard_changed"):
        changes = "; ".join(f"{what}: {some(ids)}" for what, ids in at_stake.items() if ids)
        what = f"{suite.name}, or how its forms are made," if chosen[0].form else suite.name
        raise InputError(
            f"{what} has changed since {store.folder} was made ({changes}). Use another --out, or add "
            "--discard-changed to delete those cases' replies and labels and keep the rest."
        )
    store.delete_cases(edited + removed)
    # Tags and expectations are not shown to the model, so they can be corrected at no cost.
    store.save_cases([*(now[i] for i in stored if i in now), *chosen])


def _note_suite(store: Store, suite: Suite) -> None:
    described = {"name": suite.name, "sha256": suite.sha256, "cases": len(suite.cases), "paper": suite.paper}
    if suite.version:
        described |= {"version": suite.version, "taxonomy": suite.taxonomy}
    for track in {case.track for case in suite.cases}:
        store.save_fact("suite", track, described | {"rubric_hash": suite.rubric and suite.rubric.version})


def register_run(
    store: Store, suite: Suite, chosen: Sequence[Case], specs: Sequence[ModelSpec], options: RunOptions
) -> None:
    store.cases(at_hand=chosen)
    answered = {entry.model for entry in store.entries() if store.has_reply(entry)}
    _register_cases(store, suite, chosen, options)
    _note_suite(store, suite)
    _register_models(store, specs, answered, options.get("allow_new_url", False))
    if not suite.cases[0].form:
        made_with = {name: value for name, value in options.items() if name in FormOptions.__optional_keys__}
        for form in dict.fromkeys(case.form for case in chosen if case.form):
            store.save_fact("form", form, {"share": DEFAULT_SHARE, "random_seed": 0} | made_with)
    repeats = range(options.get("repeats", 1))
    names = {spec.name for spec in specs}
    held = sum(entry.model in names and entry.repeat in repeats for entry in store.entries())
    if held == len(store.cases()) * len(names) * len(repeats):
        return
    stored = {(entry.case.id, entry.model, entry.repeat) for entry in store.entries()}
    wanted = ((case.id, spec.name, repeat) for repeat in repeats for case in chosen for spec in specs)
    store.add_transcripts(identity for identity in wanted if identity not in stored)
