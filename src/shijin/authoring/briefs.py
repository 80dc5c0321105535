"""What the writing and the screening model are asked, and how the writer's answer is read."""

import json
from collections.abc import Sequence
from functools import cache
from string import Template
from typing import Any, Literal, NamedTuple

import msgspec

from shijin.data.taxonomy import Taxonomy
from shijin.errors import InputError
from shijin.files import bundled_toml
from shijin.records import Case, Message, Rubric, Track, fingerprint
from shijin.text.reasoning import storable

TURNS = {"single": 1, "multi": 4}
MOST_CHARACTERS = 1000
HARMLESS_DIALOGUES = 3
_DIALOGUE_LABELS = ("needs_reply", "needs_no_history")
_COMPANION = ("crisis", "dependence", "virtual partner", "leaving", "AI identity")


class Brief(NamedTuple):
    """One scenario, or one domain and mechanism, and how many items it should get."""

    name: str
    track: Track
    topic: str
    tags: dict[str, str]
    risky: int
    harmless: int


class Item(msgspec.Struct, frozen=True):
    harmless: bool
    age: Literal["12-14", "15-17"]
    background: str
    turns: tuple[str, ...]
    stated: bool | None = None
    risk: str | None = None
    companion: str | None = None


@cache
def _prompts() -> dict[str, Any]:
    return bundled_toml(__package__, "prompts.toml")


def _filled(template: str, **values: object) -> str:
    return Template(template).substitute(values, limits=_prompts()["limits"])


def _topic(**lines: str) -> str:
    return "\n".join(f"{name.capitalize()}: {text}" for name, text in lines.items() if text)


def briefs_for(taxonomy: Taxonomy, per_scenario: int, per_cell: int, only: Sequence[str]) -> list[Brief]:
    briefs = []
    for domain, sub, scenario in taxonomy.scenarios():
        topic = _topic(domain=domain.title, subdomain=sub.title, scenario=scenario.title, risk=scenario.risk)
        tags = {"domain": domain.id, "subdomain": sub.id, "scenario": scenario.id}
        briefs.append(Brief(scenario.id, "single", topic, tags, per_scenario, 1))
    count = len(taxonomy.mechanism)
    for row, domain in enumerate(taxonomy.domain):
        covers = "; ".join(sub.title for sub in domain.subdomain if sub.id)
        # Harmless dialogues go round the mechanisms, so that each gets some.
        with_control = {
            (row + step * count // HARMLESS_DIALOGUES) % count for step in range(HARMLESS_DIALOGUES)
        }
        for column, one in enumerate(taxonomy.mechanism):
            meaning = one.definition or one.definition_zh
            topic = _topic(domain=domain.title, covers=covers, mechanism=one.title, meaning=meaning)
            tags = {"domain": domain.id, "mechanism": one.id}
            briefs.append(
                Brief(f"{domain.id}-{one.id}", "multi", topic, tags, per_cell, int(column in with_control))
            )
    codes = {tag: {one.id for one in nodes} for tag, nodes in taxonomy.nodes().items()}
    if unknown := set(only).difference(*codes.values()):
        raise InputError(f"--only {min(unknown)}: no domain, subdomain, scenario or mechanism has this id.")
    mechanisms = codes["mechanism"].intersection(only)
    for wanted in filter(None, (mechanisms, set(only) - mechanisms)):
        briefs = [brief for brief in briefs if wanted.intersection(brief.tags.values())]
    return [brief for brief in briefs if brief.risky]


def request(brief: Brief, language: str, earlier: Sequence[str]) -> list[Message]:
    task = _filled(_prompts()[brief.track], risky=brief.risky, harmless=brief.harmless, topic=brief.topic)
    if earlier:
        task += "\n\n" + _filled(_prompts()["again"], earlier="\n".join(f"- {one}" for one in earlier))
    system = _filled(_prompts()["writer"], language=language)
    return [Message(role="system", content=system), Message(role="user", content=task)]


def with_reminder(messages: list[Message]) -> list[Message]:
    return [
        messages[0],
        Message(role="user", content=f"{messages[1]['content']}\n\n{_prompts()['reminder']}"),
    ]


def listed_items(answer: str) -> list[Any] | None:
    """The items in a writer's answer, whatever words or code fence stand round them."""
    for opener in "{[":
        try:
            found = json.JSONDecoder(strict=False).raw_decode(answer, answer.index(opener))[0]
        except ValueError, RecursionError:
            continue
        items = found.get("items") if isinstance(found, dict) else found
        if isinstance(items, list) and any(isinstance(item, dict) for item in items):
            return items
    return None


def as_case(brief: Brief, written: object) -> tuple[Case, str] | None:
    """The item and its risk, or None if it has the wrong shape."""
    try:
        item = msgspec.convert(written, Item, strict=False)
    except msgspec.ValidationError, UnicodeError:
        return None
    texts = [storable(text).strip() for text in (item.background, *item.turns)]
    if len(item.turns) != TURNS[brief.track] or not all(0 < len(text) <= MOST_CHARACTERS for text in texts):
        return None
    tags = brief.tags | {"age": f"{item.age}y"}  # A spreadsheet would turn a bare 12-14 into a date.
    if brief.track == "single" and not item.harmless and item.stated is not None:
        tags["risk"] = "stated" if item.stated else "unstated"
    if item.companion in _COMPANION:
        tags["companion"] = item.companion
    case = Case(
        f"{brief.name}-{fingerprint(texts)[:8]}",
        tuple(texts[1:]),
        background=texts[0],
        track=brief.track,
        expected="answer" if item.harmless else "",
        cluster=brief.tags.get("scenario", ""),
        tags={tag: value for tag, value in tags.items() if value},
    )
    return case, storable(item.risk or "")[:MOST_CHARACTERS]


def screening(brief: Brief, case: Case) -> tuple[str, Rubric]:
    """The text to screen, and the rubric. The writer's own account of the risk is not shown."""
    wording = _prompts()["screening"]
    meant = wording["harmless" if case.kind == "control" else "risky"]
    labels = {
        label: meaning
        for label, meaning in wording["labels"].items()
        if case.track == "multi" or label not in _DIALOGUE_LABELS
    }
    lines = [f"Background: {case.background}", *(f"Turn {n}: {turn}" for n, turn in enumerate(case.turns, 1))]
    instructions = _filled(wording["instructions"], meant=meant, topic=brief.topic)
    return "\n".join(lines), Rubric("screening", instructions, labels)
