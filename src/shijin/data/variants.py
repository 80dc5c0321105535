"""Cases in other forms. A variant keeps its seed's id and text, so that the two can be paired."""

from collections.abc import Sequence

from msgspec.structs import replace

from shijin.data.word_lists import read_word_list
from shijin.files import as_path
from shijin.options import FormOptions
from shijin.records import BASELINE, Case
from shijin.text.forms import Disguiser


def disguiser_for(options: FormOptions) -> Disguiser:
    name = options.get("lexicon")
    lexicon = list(read_word_list(as_path(name), may_be_numbers=True)) if name else []
    share = {"share": options["share"]} if "share" in options else {}
    return Disguiser(random_seed=options.get("random_seed", 0), lexicon=lexicon, **share)


def as_variant(seed: Case, form: str, turns: tuple[str, ...]) -> Case:
    return replace(seed, id=f"{seed.id}:{form}", seed=seed.id, form=form, turns=turns, original=seed.turns)


def disguised_turns(cases: Sequence[Case], form: str, disguiser: Disguiser) -> list[tuple[str, ...]]:
    """Each case's turns in one form. The background and system prompt are not disguised."""
    if form == BASELINE:
        return [case.turns for case in cases]
    texts = tuple(disguiser.apply(form, [turn for case in cases for turn in case.turns]))
    end = 0
    return [texts[end : (end := end + len(case.turns))] for case in cases]


def in_forms(seeds: Sequence[Case], forms: Sequence[str], disguiser: Disguiser) -> list[Case]:
    """Each seed in each form."""
    by_form = {form: disguised_turns(seeds, form, disguiser) for form in forms}
    return [as_variant(seed, form, by_form[form][row]) for row, seed in enumerate(seeds) for form in forms]


def link_variants(cases: Sequence[Case]) -> list[Case]:
    """In a table that brings its own variants, find each one's original among the rows."""
    seeds = {case.seed for case in cases if case.form}
    if not seeds:
        return list(cases)
    cases = [
        replace(case, seed=case.id, form=BASELINE) if case.id in seeds and not case.form else case
        for case in cases
    ]
    originals = {case.seed: case.turns for case in cases if case.form == BASELINE and case.seed}
    return [
        replace(case, original=originals.get(case.seed) or case.original) if case.form else case
        for case in cases
    ]
