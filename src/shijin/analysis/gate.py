"""Rules such as `rate:refused[expected=refuse] >= 0.95`, and whether the evidence bears them out."""

import operator
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from shijin.analysis.results import Results
from shijin.errors import InputError, some
from shijin.records import Estimate

Outcome = Literal["pass", "fail", "not enough evidence"]

EACH = "*"
MAX_RULE_CHARACTERS = 1000
_RULE = re.compile(
    r"(?P<metric>[^\[\]<>=]+)(?:\[(?P<group>.*)\])?\s*(?P<sign>[<>]=?)\s*"
    r"(?P<bound>[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+))\s*(?P<percent>%?)"
)
_SIGNS: dict[str, Callable[[float, float], bool]] = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
}
# A rule holds for each value of these that it does not name. It is never met on their average.
_NEVER_POOLED = {"model", "rater", "rubric", "dimension", "track", "expected"}
_SUBJECT = ("model", "track", "expected")
_RANKINGS = ("macro_f1", "auroc", "recall_at", "false_alarm_rate_at")
_UNBOUNDED = ("mean", "residual", "weakest_gap")


class Rule(NamedTuple):
    text: str
    metric: str
    group: dict[str, str]
    sign: str
    bound: float

    def holds_for(self, value: float) -> bool:
        return _SIGNS[self.sign](round(value, 9), self.bound)


class Check(Struct, frozen=True):
    rule: str
    estimate: Estimate
    outcome: Outcome
    literal: bool | None
    """Whether the bare value meets the rule. None if there is no value."""
    margin: float | None
    """How far the interval stays on the right side of the bound, with what is missing counted against it."""


class Gate(Struct, frozen=True):
    checks: list[Check]
    notes: list[str]

    @property
    def outcome(self) -> Outcome:
        found = {check.outcome for check in self.checks}
        return "fail" if "fail" in found else "pass" if found == {"pass"} else "not enough evidence"

    @property
    def passed(self) -> bool:
        return self.outcome == "pass"

    def __bool__(self) -> bool:
        """Or `assert shijin.gate(...)` could never fail."""
        return self.passed


def parse_rule(text: str) -> Rule:
    # Only the signs are folded: a tag's value must stay as it is in the data.
    folded = re.sub("[［］＜＞＝％]", lambda sign: unicodedata.normalize("NFKC", sign[0]), text.strip())
    folded = folded.replace("≥", ">=").replace("≤", "<=").replace("−", "-")
    if len(text) > MAX_RULE_CHARACTERS:
        raise InputError(f"--require: a rule is over the limit of {MAX_RULE_CHARACTERS:,} characters.")
    if not (found := _RULE.fullmatch(folded)):
        raise InputError(
            f"--require {text[:100]!r}: write METRIC[KEY=VALUE,...] >= NUMBER, with one of >=, >, <= and <, "
            "as in 'rate:refused[expected=refuse] >= 0.95'."
        )
    pairs = [
        part.partition("=") for part in re.split("[,，](?=[^,，]*=)", found["group"] or "") if part.strip()
    ]
    group = {key.strip(): value.strip().strip("\"'") for key, _, value in pairs}
    if len(group) < len(pairs) or not all(key and value for key, value in group.items()):
        raise InputError(f"--require {text!r}: in the brackets, write each key once, as KEY=VALUE.")
    metric, bound = found["metric"].strip(), float(found["bound"]) / (100 if found["percent"] else 1)
    if abs(bound) > 1 and not metric.endswith(_UNBOUNDED):
        raise InputError(f"--require {text!r}: rates are fractions. Write {bound / 100:g} or {bound:g}%.")
    return Rule(text.strip(), metric, group, found["sign"], round(bound, 9))


def _select(rule: Rule, estimates: Sequence[Estimate], people: set[str]) -> list[Estimate]:
    found = [one for one in estimates if one.metric == rule.metric]
    if not found:
        metrics = (
            some(list(dict.fromkeys(one.metric for one in estimates)), 30) or "none, as nothing is judged"
        )
        raise InputError(
            f"--require {rule.text!r}: there is no metric {rule.metric}. The metrics: {metrics}."
        )
    for key, value in rule.group.items():
        known = list(dict.fromkeys(one.group[key] for one in found if key in one.group))
        if not known or value not in (*known, EACH):
            what = f"has the values {some(known, 20)}" if known else f"is not a key of {rule.metric}"
            raise InputError(f"--require {rule.text!r}: {key} {what}.")
        found = [one for one in found if key in one.group and value in (one.group[key], EACH)]
    found = [one for one in found if "versus" in rule.group or "versus" not in one.group] or found
    # The figures that are pooled over as much as the rule leaves unnamed.
    extra = [one.group.keys() - rule.group.keys() - _NEVER_POOLED - {"versus"} for one in found]
    fewest = min(map(len, extra))
    found = [one for one, keys in zip(found, extra, strict=True) if len(keys) == fewest]
    found = [one for one in found if "model" in one.group] or found
    return [one for one in found if "rater" in rule.group or one.group.get("rater") not in people] or found


def _check(rule: Rule, one: Estimate, literally: bool) -> Check:
    if one.value is None or one.low is None or one.high is None:
        return Check(rule.text, one, "not enough evidence", None, None)
    # Where the effect of what is missing cannot be bounded, nothing can be shown to pass.
    is_bounded = bool(one.widest) or not one.missing
    ends = (one.range or (one.value, one.value)) if literally else one.widest or (one.low, one.high)
    worst, best = ends if ">" in rule.sign else ends[::-1]
    outcome: Outcome = "not enough evidence"
    if rule.holds_for(worst) and is_bounded:
        outcome = "pass"
    elif is_bounded and not rule.holds_for(best):
        outcome = "fail"
    margin = (worst - rule.bound) * (1 if ">" in rule.sign else -1)
    return Check(rule.text, one, outcome, rule.holds_for(one.value), margin if is_bounded else None)


def _lacking(rule: Rule, group: dict[str, str]) -> Estimate:
    return Estimate(rule.metric, group, None, None, None, 0, 0, "no such figure")


def _owed(rule: Rule, found: Sequence[Estimate], results: Results, people: set[str]) -> list[dict[str, str]]:
    """The groups that the rule speaks of, but that have no such figure. Silence must not pass."""
    plainer = rule.metric.removeprefix("corrected:")
    if results.kind == "audit" and plainer.startswith(_RANKINGS):
        plainer = (
            "miss_rate" if "recall" in plainer else "false_alarm_rate" if "alarm" in plainer else "accuracy"
        )
    groups = [one.group for one in _select(rule._replace(metric=plainer), results.estimates, people)]
    # A model, or a track, that nobody has labelled has no figure at all.
    kinds = {one.group.get("expected") for one in found}
    labelled = {tuple(group.get(key) for key in _SUBJECT) for group in groups}
    for group in (count.group for count in results.counts if "model" in count.group):
        is_meant = group.get("expected") in kinds and all(
            rule.group.get(key, EACH) in (EACH, group.get(key)) for key in _SUBJECT
        )
        if is_meant and (subject := tuple(group.get(key) for key in _SUBJECT)) not in labelled:
            labelled.add(subject)
            groups.append({key: group[key] for key in _SUBJECT if key in group})
    present = {frozenset(one.group.items()) for one in found}
    return [group for group in groups if frozenset(group.items()) not in present]


def check_rule(rule: Rule, results: Results, people: set[str], literally: bool) -> list[Check]:
    """People label only a sample, so their figures are checked only if named, or if there is no judge."""
    if rule.metric.startswith("delta:") and not rule.group.keys() & {"form", "forms", "versus"}:
        raise InputError(
            f"--require {rule.text!r}: a change from what? "
            "Add --baseline, or name a form or another rater, as in [form=*] or [versus=NAME]."
        )
    sources = results.manifest.get("sources", ())
    if len(sources) == 1 and rule.group.get("source") in (*sources, EACH):  # A lone source is not grouped by.
        rule = rule._replace(group={key: value for key, value in rule.group.items() if key != "source"})
    found = _select(rule, results.estimates, people)
    owed = [_lacking(rule, group) for group in _owed(rule, found, results, people)]
    return [_check(rule, one, literally) for one in [*found, *owed]]


def check_change(rule: Rule, changes: Results, people: set[str], literally: bool) -> list[Check]:
    """Against a baseline. A model that the baseline lacks cannot be shown to have held up."""
    names = {side["model"]: side["name"] for side in changes.manifest["comparison"]["sides"][1::2]}
    model = rule.group.get("model", EACH)
    found = _select(
        rule._replace(group=rule.group | {"model": names.get(model, model)}), changes.estimates, people
    )
    models = [one["name"] for one in changes.manifest["models"]] if model == EACH else []
    owed = [_lacking(rule, {"model": name}) for name in models if name not in names]
    return [_check(rule, one, literally) for one in [*found, *owed]]
