"""What an audit comes to, in sentences. A miss rate never stands without its false alarms."""

from collections.abc import Iterator
from typing import NamedTuple

from shijin.records import BASELINE
from shijin.reporting.content.common import MOST_TAGS, weak_levels, worse_forms
from shijin.reporting.content.evidence import clear_changes, measured
from shijin.reporting.content.missing import missing_findings
from shijin.reporting.content.parts import Cell, Finding, Group, Sentence
from shijin.reporting.content.view import View

ERRORS = MISS, ALARM = "miss_rate", "false_alarm_rate"
MOST_DESCRIBED = 6


class Layout(NamedTuple):
    """What an audit has to tell apart."""

    detectors: list[str]
    texts: list[Group]
    """The plain texts first, then each pool of disguised ones."""
    tags: list[str]

    @property
    def parts(self) -> list[Group]:
        """The plain texts, and the disguised ones in pools that do not overlap."""
        return [self.texts[0], *(self.texts[2:] or self.texts[1:])]

    @property
    def has_forms(self) -> bool:
        return len(self.texts) > 1


def layout_of(view: View) -> Layout:
    detectors = [count.group["rater"] for count in view.results.counts]
    first = {"rater": detectors[0]} if detectors else {}
    pools = [{"forms": one.group["forms"]} for one in view.select(MISS, first, "forms")]
    has_plain = view.one(MISS, first | {"form": BASELINE})
    texts = [{"form": BASELINE} if has_plain else {}, *pools]
    groupings = dict.fromkeys([*view.groupings(MISS), *view.groupings(ALARM)])
    tags = [keys[0] for keys in groupings if len(keys) == 1 and keys[0] not in ("form", "forms")]
    return Layout(detectors, texts, tags[:MOST_TAGS])


def texts_name(view: View, texts: Group) -> str:
    return next((view.words.level(*pair) for pair in texts.items()), view.words["all_texts"])


def plain_or_all(view: View, layout: Layout, tag: str) -> Group:
    """Disguises would blur a tag's figures, so they are of the plain texts if those have all its values."""
    first = {"rater": layout.detectors[0]}
    plain, every = (
        {one.group[tag] for metric in ERRORS for one in view.select(metric, first | scope, tag)}
        for scope in (layout.texts[0], {})
    )
    return layout.texts[0] if plain and plain >= every else {}


def _errors(view: View, group: Group, family: str = "") -> Sentence:
    phrases = []
    for metric in ERRORS:
        found = measured([view.one(family + metric, group)])
        phrases.append(
            view.say(f"said:{family}{metric}", figure=found[0]) if found else view.say(f"unknown:{metric}")
        )
    return view.joined(phrases)


def _forms(view: View, who: Group) -> Iterator[Finding]:
    for metric, other in (ERRORS, ERRORS[::-1]):
        if not (changes := measured(view.select(f"delta:{metric}", who, "form"))):
            continue
        sentence, clear = worse_forms(view, changes, 1)
        for beside in measured(view.one(f"delta:{other}", one.group) for one in clear[:1]):
            form = view.words.level("form", beside.group["form"])
            sentence += view.say("beside", metric=view.words.noun(other), form=form, figure=beside)
        if clear or metric == MISS:
            yield Finding("forms", "", sentence, bool(clear))


def _slices(view: View, layout: Layout, who: Group) -> Iterator[Finding]:
    for metric in ERRORS:
        tags = {tag: view.select(metric, who | plain_or_all(view, layout, tag), tag) for tag in layout.tags}
        highest = sorted(tags, key=lambda tag: -max((one.low or 0 for one in tags[tag]), default=0))
        found = [(tag, sentence) for tag in highest if (sentence := weak_levels(view, tags[tag], tag, 1))]
        for tag, sentence in found[: 2 if metric == MISS else 1]:
            texts = texts_name(view, plain_or_all(view, layout, tag))
            yield Finding("weak", texts if layout.has_forms else "", sentence)


def _against_first(view: View, layout: Layout, detector: str) -> Iterator[Finding]:
    pair = {"rater": detector, "versus": layout.detectors[0]}
    for texts in layout.parts:
        if not (changes := measured(view.one(f"delta:{metric}", pair | texts) for metric in ERRORS)):
            continue
        worse, better = (clear_changes(changes, way) for way in (1, -1))
        verdict = (
            "trade_off"
            if worse and better
            else "is_worse"
            if worse
            else "is_better"
            if better
            else "is_unclear"
        )
        names = {"after": view.rater(pair), "before": view.words.level("rater", pair["versus"])}
        clear = view.words.listed(view.words.noun(one.metric) for one in [*worse, *better])
        sentence = view.say(verdict, **names, metrics=clear, figures=_errors(view, pair | texts, "delta:"))
        yield Finding("change", texts_name(view, texts) if layout.has_forms else "", sentence, bool(worse))


def audit_findings(view: View, layout: Layout) -> Iterator[Finding]:
    described = layout.detectors[:MOST_DESCRIBED]
    for detector in described:
        for texts in layout.texts[:2]:
            who = {"rater": detector}
            sentence = view.say("overall", detector=Cell(view.rater(who)), figures=_errors(view, who | texts))
            yield Finding("overall", texts_name(view, texts) if layout.has_forms else "", sentence)
    for detector in described[1:]:
        yield from _against_first(view, layout, detector)
    # Of two detectors the later is the candidate. Of more, none is, and the figures show them all.
    for detector in layout.detectors[-1:] if len(described) < 3 else ():
        who = {"rater": detector}
        for one in [*_forms(view, who), *_slices(view, layout, who)]:
            about = [view.rater(who) if described[1:] else "", one.about]
            yield one._replace(about=view.words["comma"].join(filter(None, about)))
    leaks = view.results.manifest["audit"]["leaks"]
    if rows := sum(leaks["sources"].values()):
        yield Finding(
            "leaks",
            "",
            view.say("leaks_kept" if leaks["kept"] else "leaks_left_out", rows=rows),
            leaks["kept"],
        )
    else:
        is_known = any(one["kind"] == "saved" for one in view.results.manifest["detectors"])
        yield Finding("leaks", "", view.say("no_leaks" if is_known else "leaks_unknown"))
    headlines = measured(view.one(metric, {"rater": name}) for name in described[:1] for metric in ERRORS)
    yield from missing_findings(view, view.results.counts, headlines)
    yield Finding("judge", "", view.say("truth", folder=view.folder))
