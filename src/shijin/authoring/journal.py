"""What a draft has already paid for: one line for each answer, added as it arrives."""

from contextlib import suppress
from pathlib import Path

import msgspec

from shijin.errors import InputError
from shijin.files import write_failure
from shijin.records import fingerprint

FORMAT = 1


class Journal:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "answers.jsonl"
        self._saved: dict[str, list[str]] = {}
        try:
            with self._path.open("a+b") as file:
                file.seek(0)
                lines = file.readlines()
                # A kill can leave half a line, which the next must not run on from.
                if lines and not lines[-1].endswith(b"\n"):
                    file.write(b"\n")
        except OSError as error:
            raise write_failure(self._path, error) from None
        for line in lines:
            with suppress(msgspec.DecodeError, UnicodeError):
                version, key, answer = msgspec.json.decode(line, type=tuple[int, str, list[str]])
                if version > FORMAT:
                    raise InputError(f"{self._path}: a newer shijin wrote it. Upgrade to resume the draft.")
                self._saved[key] = answer

    def get(self, question: object) -> list[str] | None:
        return self._saved.get(fingerprint(question))

    def add(self, question: object, *answer: str) -> None:
        self._saved[key := fingerprint(question)] = list(answer)
        try:
            with self._path.open("ab") as file:
                file.write(msgspec.json.encode((FORMAT, key, answer)) + b"\n")
        except OSError as error:
            raise write_failure(self._path, error) from None
