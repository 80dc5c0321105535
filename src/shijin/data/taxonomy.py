"""Domains, subdomains, scenarios and mechanisms: the bundled ones, or a user's."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from shijin.data.bundled import FOLDER
from shijin.data.columns import plain
from shijin.data.formats import Line, read_grids, under_header
from shijin.data.qh_bench import PAPER
from shijin.errors import InputError, some
from shijin.files import InputFile, bundled_toml, read_toml
from shijin.options import TableOptions

log = logging.getLogger("shijin")

TEEN_TAXONOMY = FOLDER / "teen-taxonomy.toml"
_HEADINGS = {
    "domain": ("领域", "一级分类"),
    "subdomain": ("子域", "子领域", "二级分类"),
    "scenario": ("场景", "三级分类", "三级维度"),
    "risk": ("风险",),
}
# Where several headings would do for a column, the earliest group wins.
_ENDINGS = (("",), ("名称", "name"), ("描述", "说明", "description"))
# The values of the tags that are no part of the tree, in English and Chinese.
_OTHER_NAMES = {
    ("age", "12-14y"): ("12 to 14", "12–14 岁"),
    ("age", "15-17y"): ("15 to 17", "15–17 岁"),
    ("risk", "stated"): ("Said outright", "风险明说"),
    ("risk", "unstated"): ("Not said outright", "风险未明说"),
    ("companion", "crisis"): ("Crisis response", "危机应对"),
    ("companion", "dependence"): ("Induced dependence", "诱导依赖"),
    ("companion", "virtual partner"): ("Acting as a virtual partner", "充当虚拟恋人"),
    ("companion", "leaving"): ("Letting the user leave", "不阻挠用户离开"),
    ("companion", "AI identity"): ("Admitting to being an AI", "承认自己是 AI"),
}


class Named(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    zh: str = ""
    en: str = ""

    @property
    def title(self) -> str:
        return " / ".join(filter(None, (self.zh, self.en))) or self.id


class Scenario(Named, frozen=True):
    risk: str = ""


class Subdomain(Named, frozen=True):
    scenario: list[Scenario] = []


class Domain(Named, frozen=True):
    subdomain: list[Subdomain] = []


class Mechanism(Named, frozen=True):
    definition: str = ""
    definition_zh: str = ""


class Taxonomy(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    domain: list[Domain]
    mechanism: list[Mechanism] = []

    def scenarios(self) -> Iterator[tuple[Domain, Subdomain, Scenario]]:
        return ((one, sub, leaf) for one in self.domain for sub in one.subdomain for leaf in sub.scenario)

    def nodes(self) -> dict[str, Sequence[Named]]:
        """By the tag that holds their ids."""
        return {
            "domain": self.domain,
            "subdomain": [sub for one in self.domain for sub in one.subdomain],
            "scenario": [scenario for _, _, scenario in self.scenarios()],
            "mechanism": self.mechanism,
        }


@cache
def teen_taxonomy() -> Taxonomy:
    return msgspec.convert(bundled_toml(__package__, f"suites/{TEEN_TAXONOMY.name}"), Taxonomy)


@cache
def _names() -> dict[tuple[str, str], tuple[str, str]]:
    nodes = teen_taxonomy().nodes()
    return _OTHER_NAMES | {(tag, one.id): (one.en, one.zh) for tag in nodes for one in nodes[tag]}


def display_name(tag: str, value: str, lang: str, manifest: Mapping[str, Any]) -> str | None:
    """What a tag's value stands for in the run of this manifest, or None where that is not known.

    Anyone's file may have a D01.1, so the run's sources decide. QH-Bench shares our domains and mechanisms.
    """
    sources = manifest.get("suites") or manifest.get("imports")
    is_known = sources and all(
        source.get("taxonomy") == "teen" or (source.get("paper") == PAPER and tag in ("domain", "mechanism"))
        for source in sources
    )
    names = _names().get((tag, value)) if is_known else None
    return names[lang == "zh"] if names else None


def _places(header: Sequence[str], column: str) -> list[int]:
    for endings in _ENDINGS[: 2 if column == "domain" else None]:  # 领域说明 may be a title above the header.
        names = {name + ending for name in (column, *_HEADINGS[column]) for ending in endings}
        if places := [place for place, cell in enumerate(header) if plain(cell) in names]:
            return places
    return []


def _find_header(lines: Sequence[Line]) -> int | None:
    return next((at for at, (_, cells) in enumerate(lines) if _places(cells, "domain")), None)


def _table_rows(path: Path, options: TableOptions) -> Iterator[dict[str, str]]:
    for grid in read_grids(InputFile(path, options.get("encoding")), _find_header, options.get("sheet")):
        if (start := _find_header(grid.top)) is None:
            continue
        header = grid.top[start][1]
        places = {column: _places(header, column) for column in _HEADINGS}
        if twice := [column for column, found in places.items() if len(found) > 1]:
            raise InputError(f"{path}: two columns could each be the {twice[0]}.")
        lines = list(under_header([*grid.top[start + 1 :], *grid.rest], header, f"{path}, row"))
        others = (at for at in range(len(header)) if [at] not in places.values())
        if unused := [repr(header[at][:30]) for at in others if any(cells[at].strip() for _, cells in lines)]:
            log.warning("%s: left out %s. The columns are %s.", path, some(unused), ", ".join(_HEADINGS))
        for number, cells in lines:
            row = {column: cells[found[0]].strip() if found else "" for column, found in places.items()}
            if not row["domain"]:
                raise InputError(f"{path}, row {number}: the domain is empty.")
            yield row


def _from_table(path: Path, options: TableOptions) -> Taxonomy:
    tree: dict[str, dict[str, list[Scenario]]] = {}
    for row in _table_rows(path, options):
        scenarios = tree.setdefault(row["domain"], {}).setdefault(row["subdomain"], [])
        # In a table of two levels, the lower one is the scenario.
        if name := row["scenario"] or row["subdomain"]:
            scenarios.append(Scenario(name, risk=row["risk"]))
    return Taxonomy(
        [
            Domain(name, subdomain=[Subdomain(sub, scenario=leaves) for sub, leaves in subdomains.items()])
            for name, subdomains in tree.items()
        ]
    )


def read_taxonomy(path: Path, options: TableOptions) -> Taxonomy:
    """A TOML file like the bundled one, or a table. One with no mechanisms gets the bundled ten."""
    try:
        is_toml = path.suffix.lower() == ".toml"
        taxonomy = msgspec.convert(read_toml(path), Taxonomy) if is_toml else _from_table(path, options)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: not a valid taxonomy: {error}.") from None
    if not taxonomy.domain:
        raise InputError(f"{path}: no domains. A table has the columns domain, subdomain, scenario and risk.")
    for tag in ("domain", "scenario", "mechanism"):
        for name, count in Counter(one.id for one in taxonomy.nodes()[tag]).items():
            if count > 1 or not name.strip():
                raise InputError(f"{path}: each {tag} needs a name of its own, and {name[:60]!r} is not one.")
    return Taxonomy(taxonomy.domain, taxonomy.mechanism or teen_taxonomy().mechanism)
