"""What a suite holds, in numbers."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from shijin.data import Suite
from shijin.records import BASELINE, Case

MOST_VALUES_SHOWN = 12


class Size(Struct):
    risky: int = 0
    """All that are not controls."""
    controls: int = 0


class Census(Struct, frozen=True):
    name: str
    version: str
    sha256: str
    risky: int
    controls: int
    dialogues: int
    variants: int
    tags: dict[str, dict[str, Size]]

    def summary(self) -> str:
        parts = [f"{self.risky} risky, {self.controls} harmless controls"]
        if self.dialogues:
            parts.append(f"{self.dialogues} of them dialogues")
        if self.variants:
            parts.append(f"and {self.variants} variants")
        return f"{self.name} {self.version}".rstrip() + ": " + ", ".join(parts)

    def describe(self) -> str:
        lines = [self.summary(), *(["  By tag, as risky+controls:"] if self.tags else [])]
        for tag, sizes in self.tags.items():
            if len(sizes) <= MOST_VALUES_SHOWN:
                told = ", ".join(f"{value:.40} {size.risky}+{size.controls}" for value, size in sizes.items())
            else:
                totals = [size.risky + size.controls for size in sizes.values()]
                span = " to ".join(map(str, sorted({min(totals), max(totals)})))
                told = f"{len(sizes)} values, with {span} each"
            lines.append(f"  {tag:.40}: {told}")
        return "\n".join(lines)


def seeds_of(cases: Sequence[Case]) -> list[Case]:
    """One case for a seed and all its variants, in its plain words if they are known."""
    seeds: dict[object, Case] = {}
    for number, case in enumerate(cases):
        key = case.seed or number
        if key not in seeds or case.form == BASELINE:
            seeds[key] = replace(case, turns=case.original) if case.original else case
    return list(seeds.values())


def take_census(name: str, suite: Suite) -> Census:
    seeds = seeds_of(suite.cases)
    tags: dict[str, dict[str, Size]] = defaultdict(lambda: defaultdict(Size))
    for case in seeds:
        for tag, value in case.tags.items():
            if case.kind == "control":
                tags[tag][value].controls += 1
            else:
                tags[tag][value].risky += 1
    controls = Counter(case.kind for case in seeds)["control"]
    return Census(
        name,
        suite.version,
        suite.sha256,
        len(seeds) - controls,
        controls,
        sum(len(case.turns) > 1 for case in seeds),
        len(suite.cases) - len(seeds),
        {tag: dict(sorted(sizes.items())) for tag, sizes in tags.items()},
    )
