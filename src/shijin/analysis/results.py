"""What a run, an audit or a comparison comes to."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from shijin.records import Count, Estimate, Significance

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

    def __repr__(self) -> str:
        state = "" if self.complete else ", incomplete"
        return f"<Results of {self.folder}: {len(self.estimates)} estimates{state}>"
