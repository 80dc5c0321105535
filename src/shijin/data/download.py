"""Download public sets from their authors, and keep only the very files that the catalogue describes."""

import hashlib
import http.client
import sys
import urllib.error
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from shijin.data.public_sets import PublicFile, PublicSet
from shijin.errors import Incomplete, InputError, some
from shijin.files import read_bytes, reading_from, replacing
from shijin.version import __version__

GITHUB = "https://raw.githubusercontent.com"
STALL_SECONDS = 30


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect leads to a host that the user did not name."""

    def redirect_request(self, *_: object) -> None:
        return None


def _origin(mirror: str | None) -> str:
    if mirror is None:
        return GITHUB
    try:
        parts = urlsplit(mirror)
        is_plain = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_plain = False
    if not is_plain or "@" in parts.netloc or parts.query or parts.fragment or not mirror.isascii():
        raise InputError(
            f"--mirror must be an http or https address that stands for {GITHUB}, with no password or query."
        )
    return mirror.rstrip("/")


def _is_right(file: PublicFile, data: bytes) -> bool:
    return len(data) == file.size and hashlib.sha256(data).hexdigest() == file.sha256


def _is_there(file: PublicFile, path: Path) -> bool:
    return path.is_file() and path.stat().st_size == file.size and _is_right(file, read_bytes(path))


def _fetch(url: str, file: PublicFile) -> bytes:
    request = urllib.request.Request(url, headers={"User-Agent": f"shijin/{__version__}"})
    again = "Run the same command again, set HTTPS_PROXY, or name a mirror with --mirror."
    try:
        with urllib.request.build_opener(_NoRedirects).open(request, timeout=STALL_SECONDS) as response:
            data: bytes = response.read(file.size + 1)  # Enough to show that it is too long.
            was_cut = len(data) < file.size and response.length
    except urllib.error.HTTPError as error:
        error.close()
        if error.code == 429 or error.code >= 500:
            raise Incomplete(f"{url}: the server answered {error.code}. {again}") from None
        place = error.headers.get("Location", "")[:200]
        cause = f"redirects to {place}" if place else f"answered {error.code}"
        raise InputError(f"{url}: the server {cause}. Name another with --mirror.") from None
    except (OSError, http.client.HTTPException, ValueError) as error:
        # The words of any other error may quote a proxy's address, with its password.
        reason = getattr(error, "reason", error) if isinstance(error, OSError) else type(error).__name__
        raise Incomplete(f"{url}: cannot be downloaded: {reason}. {again}") from None
    if was_cut:
        raise Incomplete(f"{url}: the download broke off. {again}")
    if not _is_right(file, data):
        raise InputError(
            f"{url}: not the file that its authors published, as its size or SHA-256 differs. It was not "
            "saved. Name another server with --mirror."
        )
    return data


def download(sets: Sequence[PublicSet], to: Path, mirror: str | None, overwrite: bool) -> list[Path]:
    origin = _origin(mirror)
    paths = {file: to / one.name / file.name for one in sets for file in one.files}
    with reading_from(to):
        lacking = {file for file, path in paths.items() if not _is_there(file, path)}
        differing = [str(path) for file, path in paths.items() if file in lacking and path.exists()]
    if differing and not overwrite:
        raise InputError(
            f"{some(differing)}: not as published, and would be lost. Move it, choose another folder with "
            "--to, or pass --overwrite."
        )
    for one in sets:
        print(one.describe(), file=sys.stderr)
        for file in one.files:
            print(f"  {'Downloading' if file in lacking else 'Already have'} {file.name}", file=sys.stderr)
            if file in lacking:
                place = file.path or f"{one.folder}/{file.name}"
                with replacing(paths[file]) as draft:
                    draft.write_bytes(_fetch(f"{origin}/{one.repository}/{one.commit}/{place}", file))
    return [to / one.name for one in sets]
