"""Reading the user's text files, and writing files whole or not at all."""

import codecs
import errno
import hashlib
import os
import re
import secrets
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.resources import files
from itertools import zip_longest
from pathlib import Path
from typing import Any, cast

import charset_normalizer

from shijin.errors import Incomplete, InputError, ShijinError

MAX_FILE_BYTES = 1 << 30
# How much of a streamed file decides its encoding, and how much of its text is read at a time.
SAMPLE_BYTES = 1 << 20
BLOCK_CHARACTERS = 1 << 18

_SWALLOWED_LETTER = re.compile(r"[A-Za-z][^\x00-\x7f]|[^\x00-\x7f][A-Za-z]")
_CHINESE_WORD = re.compile(r"[^\x00-\x7f]{2}")
_NAME_THE_ENCODING = "Name its encoding with --encoding, or save it again as UTF-8."


PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"A path is needed, not a {type(path).__name__}. Save a table as a file first.")
    if "\0" in os.fspath(path):
        raise InputError(f"{os.fspath(path)[:100]!r}: a path cannot hold a NUL character.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (`Path` raises for a name like ~x)


def as_paths(paths: PathLike | Sequence[PathLike]) -> list[Path]:
    is_one = isinstance(paths, str | os.PathLike) or hasattr(paths, "columns")  # A frame is no list of paths.
    return [as_path(path) for path in cast(Sequence[PathLike], [paths] if is_one else paths)]


def bundled_toml(package: str, name: str) -> dict[str, Any]:
    return tomllib.loads(files(package).joinpath(name).read_text(encoding="utf-8"))


@contextmanager
def reading_from(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename or path}: cannot be read: {error.strerror}.") from None


def sha256_of(path: Path) -> str:
    with reading_from(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def starts_with(path: Path, start: bytes) -> bool:
    """Whether a file may be one of ours, by how those begin. An empty one has nothing to lose."""
    with reading_from(path), path.open("rb") as file:
        return file.read(len(start)) in (start, b"")


def read_bytes(path: Path) -> bytes:
    with reading_from(path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: the file is over the limit of 1 GiB. Split it.")
        data = path.read_bytes()
    if not data:
        raise InputError(f"{path}: the file is empty.")
    return data


def check_unpacked(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path}: unpacked, the table is over the limit of 1 GiB. Split it.")


def _recognise(path: Path, data: bytes) -> charset_normalizer.CharsetMatch:
    matches = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "gb18030"], threshold=10)
    # Not `best()`: it ranks by how ordinary a text looks, and takes UTF-8 with zero-width marks for GB18030.
    match = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    if match is None:
        raise InputError(f"{path}: cannot be decoded as UTF-8, UTF-16 or GB18030. {_NAME_THE_ENCODING}")
    # Windows-1252 often passes for GB18030: each accent or curly quote swallows a letter, as in "don抰".
    if (
        match.encoding == "gb18030"
        and _SWALLOWED_LETTER.search(str(match))
        and not _CHINESE_WORD.search(str(match))
    ):
        raise InputError(f"{path}: it could be GB18030 or Windows-1252 (cp1252). {_NAME_THE_ENCODING}")
    return match


def decode(path: Path, data: bytes, encoding: str | None = None) -> str:
    if not encoding:
        return str(_recognise(path, data)).removeprefix("\ufeff")
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"--encoding {encoding}: no such encoding.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: cannot be decoded as {encoding}.") from None


def _whole_characters(sample: bytes) -> bytes:
    """Half a character at the end would rule out the right encoding."""
    # A space, comma or line end, like any byte below "0", is never the start of a longer character.
    step = 2 if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else 1
    ends = (end for end in range(len(sample), 0, -step) if sample[end - 1] < ord("0"))
    return sample[: next(ends, None)]


class InputFile:
    """A file that can be gone through more than once: from the disk, or from memory if it is `held`."""

    def __init__(self, path: Path, encoding: str | None = None, *, hold: bool = False) -> None:
        self.path, self._named_encoding, self.is_read_whole = path, encoding, hold
        with reading_from(path):
            # A pipe, which can be read only once, has a size of nought.
            self.held = read_bytes(path) if hold or path.stat().st_size <= SAMPLE_BYTES else None

    def whole(self) -> bytes:
        return self.held or read_bytes(self.path)

    @cached_property
    def _whole_text(self) -> str:
        return decode(self.path, self.whole(), self._named_encoding)

    @cached_property
    def _encoding(self) -> str:
        if self._named_encoding:
            return self._named_encoding
        with self.path.open("rb") as file:
            return _recognise(self.path, _whole_characters(file.read(SAMPLE_BYTES))).encoding

    def _first_undecodable_line(self) -> int:
        """A failed decoder does not say where it was. Lenient ones part ways at that very line."""
        with (
            suppress(UnicodeError),
            self.path.open(encoding=self._encoding, errors="replace") as marked,
            self.path.open(encoding=self._encoding, errors="ignore") as dropped,
        ):
            pairs = enumerate(zip_longest(marked, dropped), 1)
            return next((line for line, (one, other) in pairs if one != other), 1)
        return 1

    def text_blocks(self, longest_line: int = MAX_FILE_BYTES) -> Iterator[str]:
        """The text from its start, in parts that each end where a line does."""
        if self.held is not None:
            yield self._whole_text
            return
        with reading_from(self.path):
            try:
                with self.path.open(encoding=self._encoding, newline="") as file:
                    block = file.read(BLOCK_CHARACTERS).removeprefix("\ufeff")
                    while block:
                        if len(rest_of_line := file.readline(longest_line)) == longest_line:
                            raise InputError(
                                f"{self.path}: one line is over the limit of {longest_line:,} characters."
                            )
                        yield block + rest_of_line
                        block = file.read(BLOCK_CHARACTERS)
            except LookupError:
                raise InputError(f"--encoding {self._encoding}: no such encoding.") from None
            except UnicodeError:
                raise InputError(
                    f"{self.path}, line {self._first_undecodable_line()}: cannot be decoded as "
                    f"{self._encoding}. {_NAME_THE_ENCODING}"
                ) from None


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
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and be its only writer. The system drops the lock if the process dies."""
    import filelock

    lock = filelock.FileLock(folder / ".lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"{folder}: in use by another shijin process. Wait for it to end.") from None
    except OSError as error:
        raise write_failure(folder, error) from None
    try:
        yield
    finally:
        lock.release()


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
