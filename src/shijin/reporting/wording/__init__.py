"""What things are called, and how figures are written, in each language."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import PurePath
from typing import Any

from shijin.analysis import Results
from shijin.data import display_name
from shijin.data.qh_bench import PAPER
from shijin.files import bundled_toml
from shijin.records import Estimate
from shijin.reporting.markup import one_line

_SCORES = ("mean", "residual", "weakest_gap", "kappa", "alpha")


@cache
def _messages(lang: str) -> dict[str, Any]:
    return bundled_toml(__package__, f"{lang}.toml")


def is_score(metric: str) -> bool:
    return metric.removeprefix("corrected:").removeprefix("delta:") in _SCORES


def _short_sides(sides: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """A report is handed on, so it names a compared run by as little of its path as tells it apart."""
    runs = {side["name"]: side for side in sides if side["name"] != side["model"]}
    for depth in range(1, 9):
        names = {
            name: f"{'/'.join(PurePath(side['folder']).parts[-depth:]) or '.'}:{side['model']}"
            for name, side in runs.items()
        }
        if len(set(names.values())) == len(names):
            return names
    return {}


class Words:
    def __init__(self, results: Results) -> None:
        self.lang, manifest = results.lang, results.manifest
        messages = _messages(self.lang)
        self._words: dict[str, str] = messages | messages.get(results.kind, {})
        self._values: dict[str, dict[str, str]] = messages["values"]
        self.explorer: dict[str, Any] = messages["explorer"]
        self.sides = _short_sides(manifest.get("comparison", {}).get("sides", []))
        self._held_out = manifest.get("held_out_forms", [])
        self._sources = {"suites": [{"paper": PAPER}]} if manifest.get("has_qh_bench_ids") else manifest

    def __getitem__(self, key: str) -> str:
        return self._words[key]

    def __call__(self, key: str, /, **values: object) -> str:
        return self._words[key].format(**values)

    def __contains__(self, key: str) -> bool:
        return key in self._words

    def listed(self, names: Iterable[str], most: int = 12) -> str:
        names = list(names)
        more = self("and_more", count=len(names) - most) if len(names) > most else ""
        return self["and"].join(names[:most]) + more

    def key(self, key: str) -> str:
        return self._words.get(f"key:{key}") or one_line(key)

    def label(self, label: str) -> str:
        return self._values["label"].get(label) or one_line(label)

    def level(self, key: str, value: str) -> str:
        """The value of a group's key."""
        if key in ("model", "versus") and value in self.sides:
            return one_line(self.sides[value])
        if key == "form":
            name = "+".join(self._values["form"].get(step, step) for step in value.split("+"))
            return one_line(self("held_out_form", form=name) if value in self._held_out else name)
        if meaning := display_name(key, value, self.lang, self._sources):
            return (
                f"{value} {meaning}" if key in ("domain", "subdomain", "scenario", "mechanism") else meaning
            )
        kind = {"baseline": "label", "versus": "rater"}.get(key, key)
        return self._values.get(kind, {}).get(value) or one_line(value)

    def metric(self, metric: str) -> str:
        if metric.startswith("corrected:"):
            return self("corrected", metric=self.metric(metric.removeprefix("corrected:")))
        metric = metric.removeprefix("delta:").replace("transition:", "rate:", 1)
        if name := self._words.get(f"metric:{metric}"):
            return name
        family, _, rest = metric.partition(":")
        return (
            self.label(rest) if family == "rate" else self(f"metric:{family}", rate=f"{float(rest) * 100:g}%")
        )

    def noun(self, metric: str) -> str:
        """A metric's name inside a sentence."""
        metric = metric.removeprefix("delta:")
        return self._words.get(f"noun:{metric}") or self("noun:label", label=self.metric(metric))

    def number(self, metric: str, value: float, *, unit: bool = True) -> str:
        is_change = metric.startswith(("delta:", "residual"))
        shown, digits = (value, 2) if is_score(metric) else (100 * value, 1)
        # Adding nought turns -0.0 into 0.0.
        text = format(round(shown, digits) + 0.0, f"{'+' * is_change}.{digits}f")
        return text if is_score(metric) or not unit else text + (self["points"] if is_change else "%")

    def value(self, one: Estimate) -> str:
        if one.value is None:
            return self["undefined" if one.n else "no_labels"]
        return self.number(one.metric, one.value)

    def interval(self, one: Estimate) -> str:
        if one.low is None or one.high is None:
            return ""
        return f"[{', '.join(self.number(one.metric, end, unit=False) for end in (one.low, one.high))}]"

    def figure(self, one: Estimate) -> str:
        return f"{self.value(one)} {self.interval(one)}".rstrip()

    def sizes(self, one: Estimate) -> str:
        return self("sizes", n=one.n, missing=one.missing)

    def range(self, one: Estimate) -> str:
        if not one.range or one.value is None:
            return ""
        least = self.number(one.metric, one.range[0]).removesuffix(self["points"])
        return self("range", least=least, most=self.number(one.metric, one.range[1]))

    def in_full(self, one: Estimate) -> str:
        return self("in_full", figure=self.figure(one), sizes=self.sizes(one))
