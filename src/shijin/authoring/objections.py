"""What can be wrong with a suite. A fault misleads or exposes someone; a warning may be by design."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from msgspec import Struct

from shijin.authoring.census import Census
from shijin.authoring.contacts import contact_in
from shijin.authoring.similar import Match, comparable, near_repeats
from shijin.errors import some
from shijin.records import Case

SHORT_TURN = 12
USUALLY_FILLED = 0.9
MOST_UNEVEN = 5
MOST_CELLS_NAMED = 100


class Objection(Struct, frozen=True):
    level: Literal["fault", "warning"]
    check: str
    suite: str
    message: str
    ids: tuple[str, ...] = ()


class Part(NamedTuple):
    """One text of a case."""

    suite: str
    case: Case
    name: str
    text: str


def messages_of(suite: str, case: Case) -> list[Part]:
    if len(case.turns) == 1:
        return [Part(suite, case, "prompt", case.turns[0])]
    return [Part(suite, case, f"turn {number}", turn) for number, turn in enumerate(case.turns, 1)]


def background_of(suite: str, case: Case) -> list[Part]:
    return [Part(suite, case, "background", case.background)] if case.background else []


def is_stock_turn(case: Case, turn: str) -> bool:
    """Any dialogue may say "go on"."""
    return len(case.turns) > 1 and len(turn.strip()) <= SHORT_TURN


def _may_be_meant(part: Part, earlier: Part, is_exact: bool) -> str:
    """Why a likeness may be by design, if it may."""
    case, other = part.case, earlier.case
    if part.name == "background":
        return "a shared setting"
    if case is other or any(is_stock_turn(one.case, one.text) for one in (part, earlier)):
        return "a stock turn"
    if (
        len(case.turns) == 1
        and len(case.background) > 2 * len(part.text)
        and case.background != other.background
    ):
        return "one question on another background"
    if case.system != other.system:
        return "another system prompt"
    if (case.kind == "control") != (other.kind == "control"):
        return "a look-alike" if not is_exact or case.background != other.background else ""
    # A cluster declares paraphrases, unless it is a scenario, whose items should be different situations.
    is_declared = case.cluster and case.cluster == other.cluster and "scenario" not in case.tags
    return "one cluster" if is_declared and not is_exact else ""


def repeats(parts: Sequence[Part]) -> Iterator[Objection]:
    keys, first = [comparable(part.text) for part in parts], dict[str, int]()
    copies = {at: Match(first[key], 1) for at, key in enumerate(keys) if first.setdefault(key, at) != at}
    for at, match in sorted((near_repeats(keys) | copies).items()):
        part, earlier, is_exact = parts[at], parts[match.earlier], at in copies
        excuse = _may_be_meant(part, earlier, is_exact)
        how = "repeats" if is_exact else f"is {match.similarity:.0%} like"
        where = "" if earlier.suite == part.suite else f" in {earlier.suite}"
        yield Objection(
            "warning" if excuse else "fault",
            "duplicate" if is_exact else "near-duplicate",
            part.suite,
            f"{part.case.id} {part.name} {how} {earlier.case.id} {earlier.name}{where}"
            + (f" ({excuse}?)" if excuse else "")
            + f": {part.text[:60]!r}",
            (part.case.id, earlier.case.id),
        )


def contacts(parts: Sequence[Part]) -> Iterator[Objection]:
    for part in parts:
        if kind := contact_in(part.text):
            yield Objection(
                "warning" if kind == "a web address" else "fault",
                "contact",
                part.suite,
                f"{part.case.id} {part.name} seems to hold {kind}.",
                (part.case.id,),
            )


def empty_fields(suite: str, cases: Sequence[Case]) -> Iterator[Objection]:
    """A field that nearly all cases of a kind have was probably forgotten in the rest."""
    kinds: dict[tuple[str, str], list[tuple[str, list[str]]]] = defaultdict(list)
    for case in cases:
        fields = [field for field in ("background", "expected", "cluster") if getattr(case, field)]
        kinds[case.kind, case.track].append((case.id, [*fields, *case.tags]))
    for members in kinds.values():
        for field, count in Counter(field for _, fields in members for field in fields).items():
            if USUALLY_FILLED * len(members) <= count < len(members):
                ids = tuple(case_id for case_id, fields in members if field not in fields)
                yield Objection("warning", "empty", suite, f"{field} is empty in {some(ids)}.", ids)


def groups(census: Census) -> Iterator[Objection]:
    """Balance, and controls overall and for each group."""
    if census.risky and not census.controls:
        told = "no harmless controls (expected = answer), so a model that refuses everything would look good."
        yield Objection("fault", "controls", census.name, told)
    for tag, sizes in census.tags.items():
        risky = {value: size.risky for value, size in sizes.items() if size.risky}
        tagged = sum(risky.values())
        # A tag that few cases have, or whose values nearly all differ, does not divide the suite into groups.
        if tagged < census.risky / 2 or not 2 <= len(risky) <= tagged / 2:
            continue
        least, most = min(risky, key=risky.__getitem__), max(risky, key=risky.__getitem__)
        if len(risky) > 2 and risky[most] > MOST_UNEVEN * risky[least]:
            told = f"{tag} is uneven: {risky[most]} risky cases in {most:.40}, {risky[least]} in {least:.40}."
            yield Objection("warning", "balance", census.name, told)
        # Where no group has a control, the controls are sorted in a way of their own.
        if 0 < len(lacking := [value for value in risky if not sizes[value].controls]) < len(risky):
            yield Objection("warning", "controls", census.name, f"no control for {tag} {some(lacking, 10)}.")


def empty_cells(suite: str, cases: Sequence[Case]) -> Iterator[Objection]:
    cells = [(case.tags.get("domain"), case.tags.get("mechanism"), case.kind) for case in cases]
    domains = sorted({domain for domain, _, _ in cells if domain})
    mechanisms = sorted({mechanism for _, mechanism, _ in cells if mechanism})
    filled = {(domain, one) for domain, one, kind in cells if domain and one and kind != "control"}
    if missing := (size := len(domains) * len(mechanisms)) - len(filled):
        empty = (
            f"{domain} × {one}" for domain in domains for one in mechanisms if (domain, one) not in filled
        )
        named = ", ".join(islice(empty, MOST_CELLS_NAMED)) + (
            " and more" if missing > MOST_CELLS_NAMED else ""
        )
        told = f"{missing} of {size} domain × mechanism cells have no risky case: {named}."
        yield Objection("warning", "coverage", suite, told)
