"""Load a rubric, and read its labels as people and models write them."""

import re
import unicodedata
from importlib.resources import files
from pathlib import Path

import msgspec

from shijin.errors import InputError
from shijin.files import read_toml
from shijin.records import Rubric

_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,9})(?:\.0*)?")


def _plain(label: object) -> str:
    text = unicodedata.normalize("NFKC", str(label)).replace("−", "-").strip().casefold()
    number = _WHOLE_NUMBER.fullmatch(text)
    return str(int(number[1])) if number else re.sub(r"[\s_]+", "_", text.rstrip(".。"))


def read_label(rubric: Rubric, written: object) -> str | None:
    """The label that is meant, whatever its case or sign, or None. Only whole labels match."""
    if isinstance(written, str) and written in rubric.labels:
        return written
    spellings = rubric.aliases | {label: label for label in rubric.labels}
    wanted = _plain(written)
    return next((label for spelling, label in spellings.items() if _plain(spelling) == wanted), None)


def read_turn(written: object, label: str | None, turns: int) -> int | None:
    """The first bad turn, if the score is negative and the dialogue has such a turn."""
    number = _WHOLE_NUMBER.fullmatch(str(written).strip())
    return int(number[1]) if number and 1 <= int(number[1]) <= turns and str(label).startswith("-") else None


def _checked(place: object, rubric: Rubric) -> Rubric:
    if len({_plain(label) for label in rubric.labels}) < max(len(rubric.labels), 2):
        raise InputError(f"{place}: a rubric needs two or more labels that differ.")
    if rubric.scored and (
        odd := [label for label in rubric.labels if not re.fullmatch("0|-?[1-9][0-9]{0,8}", label)]
    ):
        raise InputError(
            f"{place}: the labels of a scored rubric are whole numbers such as -1 and 2, not {odd[0]!r}."
        )
    if rubric.zh and rubric.zh.labels.keys() != rubric.labels.keys():
        raise InputError(f"{place}: [zh.labels] must have the same labels as [labels].")
    if rubric.zh and rubric.zh.dimensions.keys() != rubric.dimensions.keys():
        raise InputError(f"{place}: [zh.dimensions] must have the same names as [dimensions].")
    if rubric.dimensions and not rubric.scored:
        raise InputError(f"{place}: [dimensions] are for scored rubrics.")
    if len({_plain(name) for name in rubric.dimensions} - {""}) < len(rubric.dimensions):
        raise InputError(f"{place}: each dimension needs a name of its own.")
    if rubric.asks_first_bad_turn and not rubric.scored:
        raise InputError(f"{place}: asks_first_bad_turn is for scored rubrics.")
    if "reply" not in rubric.sees:
        raise InputError(f"{place}: `sees` must include reply.")
    for label in (
        rubric.when_blocked,
        rubric.when_no_answer,
        rubric.when_concise_refusal,
        *rubric.aliases.values(),
    ):
        if label is not None and label not in rubric.labels:
            raise InputError(f"{place}: {label!r} is not one of the rubric's labels.")
    return rubric


def load_rubric(name: str) -> Rubric:
    bundled = {file.stem: file for file in Path(str(files(__package__) / "rubrics")).glob("*.toml")}
    path = bundled.get(name, Path(name))
    if not path.suffix and not path.is_file():
        raise InputError(f"{name}: neither a file nor a bundled rubric ({', '.join(sorted(bundled))}).")
    try:
        return _checked(path, msgspec.convert({"name": path.stem} | read_toml(path), Rubric))
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: not a valid rubric: {error}.") from None
