"""List and download the public sets of labelled texts."""

from collections.abc import Sequence
from pathlib import Path

from shijin.data.download import download
from shijin.data.public_sets import PublicSet, catalogue, sets_named
from shijin.files import PathLike, as_path


def data_list() -> list[PublicSet]:
    """The sets that `data_get` can download, with their licences."""
    return list(catalogue().values())


def data_get(
    names: str | Sequence[str], to: PathLike = "data", *, mirror: str | None = None, overwrite: bool = False
) -> list[Path]:
    """Download each set into `to`/NAME, and give those folders. Files that are already right are kept."""
    return download(sets_named([names] if isinstance(names, str) else names), as_path(to), mirror, overwrite)
