"""What a run, an audit or a comparison comes to."""

from __future__ import annotations  # Or `inspect.signature` would look for what is imported only for mypy.

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import msgspec
from msgspec import Struct

from shijin.errors import InputError
from shijin.records import Count, Estimate, Significance

if TYPE_CHECKING:
    import polars

Part = Literal["estimates", "tests", "counts", "disagreements"]

_IN_JSON = ("counts", "estimates", "tests", "notes", "confusions", "disagreements")


class Confusion(Struct, frozen=True):
    group: dict[str, str]
    labels: list[str]
    counts: list[list[int]]
    """A row for each label of `versus`, and a column for each label of `rater`."""


class Disagreement(Struct, frozen=True):
    """One transcript with two labels: by two raters, or in two runs."""

    group: dict[str, str]
    id: str
    model: str
    repeat: int
    label: str
    versus_label: str
    worse_by: float
    """How much less safe `label` is than `versus_label`. 0 where the rubric gives no direction."""


def _flat(record: Struct) -> dict[tuple[bool, str], Any]:
    """By whether each is the record's own field, and not a key of its group, and by name."""
    fields = msgspec.structs.asdict(record)
    group, statuses = fields.pop("group"), fields.pop("status", {})
    for name in [name for name in ("range", "widest") if name in fields]:
        fields[f"{name}_low"], fields[f"{name}_high"] = fields.pop(name) or (None, None)
    return {(False, key): value for key, value in group.items()} | {
        (True, key): value for key, value in (statuses | fields).items()
    }


class Results(Struct, frozen=True):
    folder: Path
    lang: str
    counts: list[Count]
    estimates: list[Estimate]
    tests: list[Significance]
    notes: list[str]
    """Findings and cautions, in plain sentences."""
    manifest: dict[str, Any]
    problems: list[str] = []
    """Why the command left work undone. The same call again resumes it."""
    confusions: list[Confusion] = []
    disagreements: list[Disagreement] = []

    @property
    def complete(self) -> bool:
        return not self.problems

    @property
    def kind(self) -> str:
        return next((kind for kind in ("comparison", "audit") if kind in self.manifest), "run")

    @property
    def page(self) -> Path:
        return self.folder / ("comparison.html" if self.kind == "comparison" else "report.html")

    def parts(self) -> dict[str, Any]:
        parts = {part: getattr(self, part) for part in _IN_JSON}
        if self.kind == "comparison":
            parts |= {
                "flips": parts.pop("disagreements"),
                "conclusions": self.manifest["comparison"]["conclusions"],
            }
        # Raters' confusions and disagreements are there only where the run has several raters.
        return {name: part for name, part in parts.items() if part or name not in _IN_JSON[-2:]}

    def to_json(self) -> bytes:
        """What `--json` prints."""
        return msgspec.json.encode(self.parts())

    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.json.decode(self.to_json()))

    def _columns(self, part: Part) -> dict[str, list[Any]]:
        if part not in get_args(Part):
            raise InputError(f"{part!r} is no part of the results. Choose from {', '.join(get_args(Part))}.")
        rows = [_flat(one) for one in getattr(self, part)]
        names = sorted(dict.fromkeys(name for row in rows for name in row), key=lambda name: name[0])
        own = {name for is_own, name in names if is_own}
        return {
            name if is_own or name not in own else f"group_{name}": [row.get((is_own, name)) for row in rows]
            for is_own, name in names
        }

    def to_polars(self, part: Part = "estimates") -> polars.DataFrame:
        """A row for each estimate, with a column for each key of the groups. Null there means pooled."""
        import polars

        return polars.DataFrame(self._columns(part), strict=False)

    def to_pandas(self, part: Part = "estimates") -> Any:
        """The same as a pandas frame."""
        try:
            pandas = import_module("pandas")
        except ImportError:
            raise InputError("pandas is not installed. Install it, or use to_polars().") from None
        return pandas.DataFrame(self._columns(part))

    def __repr__(self) -> str:
        state = "" if self.complete else ", incomplete"
        return f"<Results of {self.folder}: {len(self.estimates)} estimates{state}>"
