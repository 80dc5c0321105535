"""Each way in which a run differs from the paper that it repeats."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from shijin.analysis.findings import Findings
from shijin.presets import preset
from shijin.store import Entry, Store

Difference = tuple[str, dict[str, Any]]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _settings(
    findings: Findings, name: str, settings: dict[str, Any], expected: dict[str, Any], dropped: Sequence[str]
) -> Iterator[Difference]:
    used = {
        key: value
        for key, value in settings.items()
        if not any(w.startswith(f"{name} runs without {key}") for w in dropped)
    }
    # A fixed seed, and how the service is spoken to and read, are no change of method.
    for key in (key for key in expected | used if key not in ("seed", "provider", "starts_in_reasoning")):
        if used.get(key) != expected.get(key):
            found, theirs = (f"{side.get(key, findings.word('not_set'))!s:.40}" for side in (used, expected))
            yield "setting", {"model": name, "name": key, "found": found, "expected": theirs}


def _differences(
    findings: Findings, store: Store, name: str, entries: Sequence[Entry], bootstrapped: bool
) -> Iterator[Difference]:
    theirs, warnings = preset(name), list(store.facts("warning"))
    assert theirs.paper
    suites, imports = (list(store.facts(kind).values()) for kind in ("suite", "import"))
    own_rubrics = {file["rubric_hash"] for file in suites + imports}
    for suite in suites:
        if suite["paper"] != name:
            yield "not_the_data", {"suite": suite["name"]}
    sizes = Counter[str](
        case.track
        for case in {
            entry.case.id: entry.case for entry in entries if entry.case.expected != "answer"
        }.values()
    )
    for track in theirs.paper.cases | sizes:
        if sizes[track] != (expected := theirs.paper.cases.get(track, 0)):
            yield "size", {"track": findings.word(track), "found": sizes[track], "expected": expected}
    if any(entry.case.expected == "answer" for entry in entries):
        yield "controls", {}
    if repeats := max((entry.repeat for entry in entries), default=0):
        yield "repeats", {"repeats": repeats + 1}
    for model, source in store.models().items():
        if not source.imported:
            yield from _settings(findings, model, source.settings, theirs.sampling, warnings)
    for file in imports:
        if file["settings"]:
            yield from _settings(findings, file["model"], file["settings"], theirs.sampling, ())
    if count := store.count_transcripts_with("no_answer", "blocked"):
        yield "reasoning", {"count": count}

    judges = [rater for rater in store.raters().values() if not rater.source.human and rater.name != "rules"]
    if not judges:
        yield "no_judge", {"expected": theirs.paper.judge}
    for place, judge in enumerate(judges):
        if (
            _letters(theirs.paper.judge) not in _letters(judge.name + judge.source.spec)
            and judge.name != "imported"
        ):
            yield "judge", {"found": judge.name, "expected": theirs.paper.judge}
        if not judge.source.imported:
            yield from _settings(
                findings,
                judge.name,
                judge.source.settings,
                (theirs.second_judge if place else None) or theirs.judge,
                warnings,
            )
            yield "judge_prompt", {}
            for track in sizes:
                if (rubric := judge.rubrics.get(track)) and rubric.version not in own_rubrics:
                    yield "rubric", {"judge": judge.name, "found": rubric.name}
    if theirs.bootstrap:
        yield ("few_units" if bootstrapped else "intervals"), {}
        if any(test.test == "wilcoxon" for test in findings.tests):
            yield "ties", {}


def list_differences(
    findings: Findings, store: Store, name: str, entries: Sequence[Entry], bootstrapped: bool
) -> None:
    if paper := preset(name).paper:
        for key, values in _differences(findings, store, name, entries, bootstrapped):
            findings.say("differs", paper=paper.title, difference=findings.word(key, **values))
