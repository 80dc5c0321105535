"""Reading the user's text files, and writing files whole or not at all."""

import errno
import os
import secrets
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import charset_normalizer

from shijin.errors import Incomplete, InputError, ShijinError

MAX_FILE_BYTES = 1 << 30


def bundled_toml(package: str, name: str) -> dict[str, Any]:
    return tomllib.loads(files(package).joinpath(name).read_text(encoding="utf-8"))


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: the file is over the limit of 1 GiB. Split it.")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    if not data:
        raise InputError(f"{path}: the file is empty.")
    return data


def decode(path: Path, data: bytes, encoding: str | None = None) -> str:
    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except LookupError:
            raise InputError(f"--encoding {encoding}: no such encoding.") from None
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(f"{path}, line {line}: cannot be decoded as {encoding}.") from None
    matches = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "gb18030"], threshold=10)
    # Not `best()`: it ranks by how ordinary a text looks, and takes UTF-8 with zero-width marks for GB18030.
    match = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    if match is None:
        raise InputError(
            f"{path}: cannot be decoded as UTF-8, UTF-16 or GB18030. "
            "Name its encoding with --encoding, or save it again as UTF-8."
        )
    return str(match).removeprefix("\ufeff")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(path, read_bytes(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def write_failure(path: Path, error: OSError) -> ShijinError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return Incomplete(f"{path}: the disk is full. Free some space and run the same command again.")
    return InputError(f"{path}: cannot be written: {error.strerror or error}.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a file to write, which takes the place of `path` only once it is whole."""
    draft = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        raise write_failure(path, error) from None
    finally:
        if os.path.lexists(draft):
            draft.unlink()
