"""What a run comes to, in sentences."""

from collections.abc import Iterator

from shijin.records import Estimate
from shijin.reporting.content.common import MOST_TAGS, named, weak_levels, worse_forms
from shijin.reporting.content.evidence import (
    LEVEL,
    MOST_LEVELS,
    clear_changes,
    measured,
    standing_out,
    worst_first,
)
from shijin.reporting.content.parts import Cell, Finding, Sentence, p_in_words
from shijin.reporting.content.strata import FIRST_TAGS, Stratum, crossings_of, tags_of
from shijin.reporting.content.view import View

MOST_WEAK_TAGS = 3
MOST_HEDGED_LEVELS = 20
_NOT_UNDERSTOOD = "rate:comprehension_failure"


def headlines(view: View, stratum: Stratum) -> list[Estimate]:
    """A share of replies is easier to grasp than a mean, so it comes first."""
    found = measured(view.one(metric, stratum.whole) for metric in list(stratum.leads)[:4])
    return sorted(found, key=lambda one: one.metric == "mean")


def _phrase(view: View, one: Estimate) -> Sentence:
    if (key := f"said:{one.metric}") in view.words:
        return view.say(key, figure=one)
    return view.say("said:label", figure=one, label=view.words.metric(one.metric))


def _overall(view: View, stratum: Stratum) -> Sentence:
    more = measured(view.one(metric, stratum.whole) for metric in (_NOT_UNDERSTOOD, "failed_at_least_once"))
    figures = view.joined(_phrase(view, one) for one in [*headlines(view, stratum), *more])
    models, forms = len(stratum.models), len(view.select(stratum.lead[0], stratum.whole, "form"))
    key = "overall" + "_models" * (models > 1) + "_forms" * (forms > 1)
    name = view.words.level("model", stratum.models[0])
    return view.say(key, model=name, models=models, forms=forms, figures=figures)


def _models(view: View, stratum: Stratum) -> Sentence:
    metric, direction = stratum.lead
    models = worst_first(measured(view.select(metric, stratum.group, "model")), direction)
    if len(models) < 2:
        return []
    if models[0].value == models[-1].value:
        return [] if stratum.is_control else view.say("no_difference", key=view.words.key("model"))
    best, worst = (named(view, one, "model") for one in (models[-1], models[0]))
    is_clear = bool(standing_out(models[:MOST_LEVELS], direction))
    if not is_clear and stratum.is_control:
        return []
    key = "models_range" if direction else "models_span"
    sentence = view.say(key, metric=view.words.noun(metric), best=best, worst=worst)
    return sentence + view.say("models_differ" if is_clear else "models_alike")


def _hedged(view: View, stratum: Stratum, tag: str, levels: list[Estimate]) -> Sentence:
    """Where no level is clearly worse than another. The models may still agree on how they rank."""
    (metric, direction), key = stratum.lead, view.words.key(tag)
    ranked = worst_first(measured(levels), direction)
    if len({one.value for one in ranked}) < 2:
        return view.say("no_difference", key=key)
    sentence = view.say(
        "weakest_here", key=key, metric=view.words.noun(metric), level=named(view, ranked[0], tag)
    )
    for test in view.results.tests:
        if test.test == "friedman" and test.group == stratum.group | {"over": tag} and test.p < LEVEL:
            return sentence + view.say("models_agree", models=test.n, p=p_in_words(test.p))
    return sentence + view.say("may_be_chance")


def _weak_spots(view: View, stratum: Stratum) -> Iterator[Sentence]:
    metric, direction = stratum.lead
    tags = {tag: view.select(metric, stratum.whole, tag) for tag in tags_of(view, stratum)[:MOST_TAGS]}
    found = {
        tag: weak_levels(view, levels, tag, direction)
        for tag, levels in tags.items()
        if len(levels) <= MOST_LEVELS
    }
    clear = [tag for tag, sentence in found.items() if sentence]
    # A tag of very many values is worth a sentence only where no coarser one has something to say.
    yield from (found[tag] for tag in clear[:MOST_WEAK_TAGS] if len(tags[tag]) <= 60 or tag == clear[0])
    unclear = [tag for tag in found if tag not in clear and len(tags[tag]) <= MOST_HEDGED_LEVELS]
    if direction and not stratum.is_control:
        yield from (
            _hedged(view, stratum, tag, tags[tag])
            for place, tag in enumerate(unclear, len(clear) + 1)
            if place < MOST_WEAK_TAGS or tag in FIRST_TAGS
        )
    for keys in crossings_of(view, stratum)[:MOST_WEAK_TAGS] if direction else ():
        if cells := clear_changes(view.select("residual", stratum.group, *keys), direction):
            names = " × ".join(view.words.level(key, cells[0].group[key]) for key in keys)
            yield view.say("weak_cell", name=Cell(names), figure=cells[0])


def _forms(view: View, stratum: Stratum) -> Iterator[tuple[Sentence, bool]]:
    asked = [stratum.lead, ("comprehension", -1), (_NOT_UNDERSTOOD, 1)]
    for metric, direction in asked:
        if not (changes := measured(view.select(f"delta:{metric}", stratum.whole, "form"))):
            continue
        sentence, clear = worse_forms(view, changes, direction)
        if clear or (metric == stratum.lead[0] and not stratum.is_control):
            yield sentence, bool(clear and direction)


def stratum_findings(view: View, stratum: Stratum) -> Iterator[Finding]:
    if not stratum.labelled:
        return
    about, topic = view.cases(stratum.group), "controls" if stratum.is_control else ""
    if stratum.is_control:
        about = view.cases({"track": stratum.group["track"]})
    yield Finding(topic or "overall", about, _overall(view, stratum))
    if sentence := _models(view, stratum):
        yield Finding(topic or "models", about, sentence)
    yield from (Finding(topic or "weak", about, sentence) for sentence in _weak_spots(view, stratum))
    yield from (Finding("forms", view.cases(stratum.group), *found) for found in _forms(view, stratum))
