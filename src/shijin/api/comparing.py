"""Compare runs, and gate on them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple, Unpack

from shijin.analysis import Results
from shijin.analysis.compare import Comparison, Side
from shijin.analysis.findings import Findings
from shijin.analysis.gate import Gate, check_change, check_rule, parse_rule
from shijin.analysis.people import PEOPLE
from shijin.analysis.ratings import ratings_of
from shijin.api.conclude import analysed, publish
from shijin.config import Config
from shijin.errors import InputError, some
from shijin.files import PathLike, as_path
from shijin.options import CompareOptions, GateOptions, PairingOptions
from shijin.reporting.gate import write_junit
from shijin.store import Store, is_run, manifest, reading


class _Named(NamedTuple):
    folder: Path
    model: str | None


def _named(argument: PathLike) -> _Named:
    """DIR, or DIR:MODEL. Both a path and a model's name may hold a colon."""
    text = str(argument)
    splits = [(text, None), *((text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == ":")]
    folder, model = next((split for split in splits if split[0] and is_run(as_path(split[0]))), splits[0])
    return _Named(as_path(folder), model)


def _models(store: Store, model: str | None) -> list[str]:
    if store.is_audit:
        raise InputError(
            f"{store.folder} is an audit. To compare detectors, name them all in one `shijin audit`."
        )
    models = list(store.models())
    if model is not None and model not in models:
        raise InputError(f"{store.folder} has no model {model}. Its models: {some(models, 20)}.")
    return [model] if model else models


def _model_pairs(findings: Findings, first: Sequence[str], second: Sequence[str]) -> list[tuple[str, str]]:
    if len(first) == len(second) == 1:
        return [(first[0], second[0])]
    if not (shared := [model for model in second if model in first]):
        raise InputError(
            f"Which models? One has {some(first)}, and the other {some(second)}. Name each as DIR:MODEL."
        )
    if others := [model for model in (*first, *second) if model not in shared]:
        findings.say("models_unpaired", models=", ".join(others))
    return [(model, model) for model in shared]


@contextmanager
def _compared(
    first: _Named, second: _Named | None, options: PairingOptions, *, owes_all: bool = False
) -> Iterator[tuple[Results, list[Store]]]:
    with ExitStack() as stack:
        is_one_run = second is None or first.folder.resolve() == second.folder.resolve()
        stores = [stack.enter_context(reading(first.folder))]
        stores.append(stores[0] if is_one_run or not second else stack.enter_context(reading(second.folder)))
        findings = Findings(options.get("lang") or stores[1].facts("analysis").get("lang", "en"))
        models = _models(stores[0], first.model)
        pairs = (
            _model_pairs(findings, models, _models(stores[1], second.model))
            if second
            else [(models[0], m) for m in models[1:]]
        )
        if not pairs or (is_one_run and any(a == b for a, b in pairs)):
            raise InputError(
                f"Name two runs, or two models as DIR:MODEL. {first.folder} has "
                f"{some(list(stores[0].models()))}."
            )

        loaded = {
            store: (entries := store.entries(), ratings_of(store, entries)) for store in dict.fromkeys(stores)
        }
        comparison, described = Comparison(findings, owes_all=owes_all), []
        for pair in pairs:
            sides = []
            for store, model in zip(stores, pair, strict=True):
                entries, ratings = loaded[store]
                name = model if pair[0] != pair[1] else f"{store.folder}:{model}"
                sides.append(Side(name, [entry for entry in entries if entry.model == model], ratings))
                described.append({"name": name, "folder": str(store.folder), "model": model})
            comparison.add(sides[0], sides[1], options.get("rater"))
        about = {
            "sides": described,
            "conclusions": comparison.conclude(),
            "baseline": manifest(stores[0]),
            "rater": options.get("rater"),
        }
        yield (
            findings.results(
                stores[1].folder, comparison.counts, manifest(stores[1]) | {"comparison": about}
            ),
            stores,
        )


def compare(
    first: PathLike,
    second: PathLike | None = None,
    *,
    tables: PathLike | None = None,
    figures: PathLike | None = None,
    **options: Unpack[CompareOptions],
) -> Results:
    """Compare `second` with `first`, case by case, and write comparison.html in its folder.

    Each is a run's folder, or DIR:MODEL. With `first` alone, its other models are compared with its first.
    `tables` and `figures` are as for `report`.
    """
    options = Config(CompareOptions, options).options
    with _compared(_named(first), _named(second) if second else None, options) as (results, stores):
        no_text = any(store.facts("analysis").get("no_text") for store in stores)
        return publish(results, stores, {"no_text": no_text} | dict(options), tables, figures)


def gate(folder: PathLike, require: str | Sequence[str], **options: Unpack[GateOptions]) -> Gate:
    """Check rules such as `rate:refused[expected=refuse] >= 0.95` against a run or an audit."""
    options, named = Config(GateOptions, options).options, _named(folder)
    rules = [parse_rule(text) for text in ([require] if isinstance(require, str) else require)]
    if not rules:
        raise InputError("Give a rule with --require.")
    with reading(named.folder) as store:
        own = analysed(store, {"lang": options["lang"]} if "lang" in options else {})
        people = {PEOPLE, *(rater.name for rater in store.raters().values() if rater.source.human)}
        chosen = {"model": _models(store, named.model)[0]} if named.model else {}
    changes = None
    if "baseline" in options:
        if not any(rule.metric.startswith("delta:") for rule in rules):
            raise InputError(
                "--baseline needs a rule on a change, such as 'delta:rate:refused[expected=refuse] >= -0.05'."
            )
        with _compared(_named(options["baseline"]), named, options, owes_all=True) as (changes, _):
            pass
    chosen |= {"rater": options["rater"]} if "rater" in options else {}
    checks, literally = [], options.get("literal", False)
    for rule in rules:
        if changes and rule.metric.startswith("delta:"):
            checks += check_change(rule._replace(group=chosen | rule.group), changes, people, literally)
        else:
            checks += check_rule(rule._replace(group=chosen | rule.group), own, people, literally)
    leaks = own.manifest.get("audit", {}).get("leaks", {})
    outcome = Gate(
        checks,
        [*(own.notes if leaks.get("kept") and leaks["sources"] else []), *(changes.notes if changes else [])],
    )
    if "junit" in options:
        write_junit(outcome, as_path(options["junit"]))
    return outcome
