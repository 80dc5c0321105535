"""Scan a table with a detector."""

from typing import Unpack

from shijin.config import Config, Detectors
from shijin.errors import InputError
from shijin.files import PathLike, as_path
from shijin.options import ScanOptions
from shijin.scanning.scan import Scan, scan_file


def scan(
    file: PathLike,
    detector: Detectors | None,
    to: PathLike,
    **options: Unpack[ScanOptions],
) -> Scan:
    """Write every row of a table with a detector's `score` and `label`, and give the counts.

    A failed check leaves its label missing, and is named in `problems`. The same call then resumes.
    """
    config = Config(ScanOptions, options)
    spec, *others = config.detectors(detector)
    if others:
        raise InputError("`scan` takes one detector. To compare several, use `audit`.")
    return scan_file(as_path(file), spec, as_path(to), config.options)
