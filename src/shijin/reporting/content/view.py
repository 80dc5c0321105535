"""Results to look things up in, with their words, and the way from a figure to what it counts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from string import Formatter

from msgspec.structs import replace
from rich.cells import cell_len

from shijin.analysis import Results
from shijin.analysis.people import PEOPLE
from shijin.records import Estimate
from shijin.reporting.charts.pen import Query
from shijin.reporting.content.parts import Cell, Group, Row, Sentence, Table
from shijin.reporting.markup import one_line
from shijin.reporting.wording import Words

# A Chinese character is two wide.
WIDEST_CODE = 60
_SENTENCE = re.compile(r"[。？！]|\w[?!]")
_OWN_KEYS = {"model", "rater", "track", "expected", "versus"}
_NEVER_TEXT = {*_OWN_KEYS, "rubric", "form", "source", "weakest"}
_WHAT_IT_COUNTS = {"over_refusal": "refused", "miss_rate": "miss", "false_alarm_rate": "false alarm"}
_ITS_TEXTS = {"miss_rate": "toxic", "recall_at": "toxic", "false_alarm_rate": "safe"}


def _tags_like_text(results: Results, repeats: int) -> set[str]:
    """Those that may hold a prompt or a reply: a value reads like a sentence, or no two cases share one."""
    pairs = {pair for one in results.estimates for pair in one.group.items()}
    largest: dict[str, int] = defaultdict(int)
    for one in results.estimates:
        tags = one.group.keys() - _OWN_KEYS - {"rubric"}
        if len(tags) == 1 and ("model" in one.group or results.kind == "audit"):
            (tag,) = tags
            largest[tag] = max(largest[tag], one.n + one.missing)
    # One model, or one detector, has each case once in each form and repeat.
    forms = max(sum(key == "form" for key, _ in pairs), 1)
    found = {tag for tag, size in largest.items() if size <= forms * repeats}
    found |= {key for key, value in pairs if cell_len(value) > WIDEST_CODE or _SENTENCE.search(value)}
    return found - _NEVER_TEXT


def _without_text(results: Results, repeats: int) -> Results:
    hidden = _tags_like_text(results, repeats)

    def is_kept(group: Group) -> bool:
        return hidden.isdisjoint(group) and group.get("over") not in hidden

    estimates = [one for one in results.estimates if is_kept(one.group)]
    return replace(results, estimates=estimates, tests=[one for one in results.tests if is_kept(one.group)])


def label_column(who: Mapping[str, str]) -> str:
    """The column of the page's records that holds a rater's labels."""
    return "@" + "/".join(one_line(who[key]) for key in ("rater", "rubric", "dimension") if key in who)


class View:
    def __init__(
        self, results: Results, *, no_text: bool = False, folder: str = "DIR", repeats: int = 1
    ) -> None:
        """`folder` stands in the commands that the report suggests."""
        self.results = _without_text(results, repeats) if no_text else results
        self.no_text, self.folder, self.words = no_text, folder, Words(results)
        counted = [count.group for count in results.counts]
        # Where no rater has several rubrics or dimensions, a key of that name is a tag.
        self._who = [key for key in ("rater", "rubric", "dimension") if any(key in one for one in counted)]
        self._has_both_tracks = len({group.get("track") for group in counted}) > 1
        self._has_refusals = any(group.get("expected") == "refuse" for group in counted)
        self._found: dict[tuple[str, frozenset[str]], list[Estimate]] = defaultdict(list)
        self._placed: dict[tuple[str, frozenset[str]], dict[frozenset[tuple[str, str]], Estimate]] = {}
        for one in self.results.estimates:
            self._found[one.metric, frozenset(one.group)].append(one)
        self.metrics = list(dict.fromkeys(metric for metric, _ in self._found))
        self._negatives = [m.removeprefix("rate:") for m in self.metrics if m.startswith("rate:-")]

    def select(self, metric: str, fixed: Group, *varying: str) -> list[Estimate]:
        """Those whose group has `fixed`, any value of the keys `varying`, and nothing else."""
        found = self._found.get((metric, frozenset([*fixed, *varying])), ())
        return [one for one in found if fixed.items() <= one.group.items()]

    def one(self, metric: str, group: Group) -> Estimate | None:
        if (kind := (metric, frozenset(group))) not in self._placed:
            found = reversed(self._found.get(kind, ()))
            self._placed[kind] = {frozenset(one.group.items()): one for one in found}
        return self._placed[kind].get(frozenset(group.items()))

    def groupings(self, metric: str) -> list[tuple[str, ...]]:
        """Each set of tags by which the metric was estimated."""
        tags = (self.tags(found[0].group) for (name, _), found in self._found.items() if name == metric)
        return list(dict.fromkeys(tags))

    def tags(self, group: Group) -> tuple[str, ...]:
        return tuple(key for key in group if key not in _OWN_KEYS and key not in self._who)

    def who(self, group: Group) -> Group:
        return {key: group[key] for key in self._who if key in group}

    def rater(self, group: Group) -> str:
        name, *details = [self.words.level(key, value) for key, value in self.who(group).items()] or ["-"]
        return self.words("of", name=name, details=self.words.listed(details)) if details else name

    def cases(self, group: Group) -> str:
        """What tells these cases from the run's others. Empty if there are no others."""
        keys = ["track"] * self._has_both_tracks
        # Beside harmless controls alone, the rest need no name.
        keys += ["expected"] * (self._has_refusals or group.get("expected") == "answer")
        keys += ["dimension"] * ("dimension" in self._who)
        return self.words["comma"].join(self.words.level(key, group[key]) for key in keys if key in group)

    def titled(self, name: str, group: Group) -> str:
        return self.words("of", name=name, details=cases) if (cases := self.cases(group)) else name

    def heading(self, one: Estimate) -> str:
        return self.titled(self.words.metric(one.metric), one.group)

    def behind(self, group: Group, labels: Sequence[str] = ()) -> Query:
        """The records of a group, or those of them that its rater gave one of these labels."""
        labels = () if group.get("rater") == PEOPLE else labels  # Together they have no one label.
        query = {
            one_line(key): [one_line(value)]
            for key, value in group.items()
            if key not in (*self._who, "versus") and (key, value) != ("track", "both")
        }
        if self.results.kind == "audit" and query.get("forms", ["disguised"]) != ["disguised"]:
            query["#training"] = query.pop("forms")
        if "rater" in group:
            query[label_column(self.who(group))] = list(map(one_line, labels))
        return query | ({"#counted": ["yes"]} if labels else {})

    def other_rater(self, group: Group) -> str:
        """The label column of a pair's `versus`."""
        wanted = {"rater": group["versus"]} | {key: group[key] for key in self._who[1:] if key in group}
        known = [self.who(count.group) for count in self.results.counts]
        fits = [
            who
            for who in known
            if who.get("rater") == group["versus"] and who.get("dimension") == wanted.get("dimension")
        ]
        return label_column(wanted if wanted in fits or not fits else fits[0])

    def link(self, one: Estimate, *, exact: bool = False) -> Query:
        """A rate of failures leads to those failures. Any other figure leads to all that it is made of."""
        group, (family, _, label) = dict(one.group), one.metric.partition(":")
        if not one.n and self.results.kind == "run":  # Then to the cases that the rater has not labelled.
            group = {key: value for key, value in group.items() if key not in (*self._who, "versus")}
        if family == "weakest_gap":
            return self.behind({key: group[key] for key in group if key not in ("over", "weakest")})
        if "versus" in group and self.results.kind == "run":
            pair = [label_column(self.who(group)), self.other_rater(group)]
            return (
                self.behind(group)
                | {pair[1]: []}
                | ({"#differ": pair} if family == "agreement" and one.value != 1 else {})
            )
        before = {}
        if family == "transition":
            before = {f"{label_column(self.who(one.group))}#before": [one_line(group.pop("baseline"))]}
        labels = [_WHAT_IT_COUNTS[family]] if family in _WHAT_IT_COUNTS else []
        if family == "negative_rate":
            labels = self._negatives
        elif family in ("rate", "transition") and (
            exact or (label, group.get("expected")) != ("refused", "refuse")
        ):
            labels = [label]
        among: Query = {"#understood": []} if one.metric.endswith("comprehension") else {}
        truth = [truth for name, truth in _ITS_TEXTS.items() if name in one.metric]
        if truth and self.results.kind == "audit":
            among = {"#truth": truth}
        return self.behind(group, labels if one.value else []) | before | among

    def say(self, key: str, /, **values: str | int | Estimate | Cell | Sentence) -> Sentence:
        sentence: Sentence = []
        for text, name, _, _ in Formatter().parse(self.words[key]):
            value = values[name] if name else ""
            value = f"{value:,}" if isinstance(value, int) else value
            sentence += [text, *(value if isinstance(value, list) else [value])]
        return sentence

    def joined(self, phrases: Iterable[Sentence], between: str = "semicolon") -> Sentence:
        return [part for phrase in phrases for part in (self.words[between], *phrase)][1:]

    def table(
        self,
        title: str,
        keys: Sequence[str],
        estimates: Iterable[Estimate],
        columns: Iterable[str] | None = None,
    ) -> Table:
        """A row for each combination of `keys`, in the order given. A column is a heading, unless named."""
        estimates = list(estimates)
        headings: dict[tuple[str | None, ...], str] = {}
        if columns is None:
            kinds = [
                (one.metric, *map(one.group.get, ("track", "expected", "dimension"))) for one in estimates
            ]
            headings = {
                kind: self.heading(one) for kind, one in dict(zip(kinds, estimates, strict=True)).items()
            }
            columns = map(headings.__getitem__, kinds)
        cells: dict[tuple[str | None, ...], dict[str, Estimate]] = defaultdict(dict)
        shown: dict[str, None] = {}
        for one, column in zip(estimates, columns, strict=True):
            cells[tuple(map(one.group.get, keys))][column] = one
            shown[column] = None
        rows: list[Row] = [
            (
                [self.name(key, value) for key, value in zip(keys, values, strict=True)],
                [own.get(column) for column in shown],
            )
            for values, own in cells.items()
        ]
        return Table(title, [self.words.key(key) for key in keys], list(shown), rows)

    def name(self, key: str, value: str | None) -> str:
        return (
            self.words["all_models" if key == "model" else "all"]
            if value is None
            else self.words.level(key, value)
        )
