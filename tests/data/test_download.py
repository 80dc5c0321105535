import hashlib
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from helpers import PUBLIC_DATA, command, needs_public_data

import shijin
from shijin import Incomplete, InputError
from shijin.data.public_sets import PublicFile, PublicSet

CONTENTS = {"LICENSE": b"Free.\n", "parts/a.csv": "text,label\n你好,0\n".encode()}
LICENCE, TABLE = "/us/toy/abc1234/LICENSE", "/us/toy/abc1234/set/parts/a.csv"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        answer = self.server.files.get(self.path, (404, {}, b""))
        status, headers, body = (200, {}, answer) if isinstance(answer, bytes) else answer
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.asked = f"http://127.0.0.1:{server.server_port}", []
        server.files = {LICENCE: CONTENTS["LICENSE"], TABLE: CONTENTS["parts/a.csv"]}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def toy(monkeypatch):
    files = tuple(
        PublicFile(name, len(data), hashlib.sha256(data).hexdigest(), name * (name == "LICENSE"))
        for name, data in CONTENTS.items()
    )
    one = PublicSet("toy", "A toy", "us/toy", "abc1234", "set", "CC0", "By us", files, "Be kind.")
    monkeypatch.setattr("shijin.data.public_sets.catalogue", lambda: {"toy": one})


def held(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def test_the_list_gives_licences_and_credit():
    blocks = {block.partition(":")[0]: block for block in command("data", "list").stdout.split("\n\n")}
    assert list(blocks) == ["cold", "toxicn", "swsr", "cntp"]
    assert "Non-commercial" in blocks["toxicn"] and "ToxiCN's texts" in blocks["cntp"]
    assert all("Licence:" in block and "et al." in block for block in blocks.values())


@needs_public_data
def test_the_real_sets_come_whole(mirror):
    for one in shijin.data_list():
        for file in one.files:
            place = f"/{one.repository}/{one.commit}/{file.path or f'{one.folder}/{file.name}'}"
            mirror.files[place] = (PUBLIC_DATA / "toxicity" / one.name / file.name).read_bytes()
    done = command("data", "get", "COLD", "ToxiCN,swsr", "cntp", "--mirror", mirror.url + "/")
    assert held("data") == held(PUBLIC_DATA / "toxicity")
    assert done.stdout.split() == [str(Path("data", name)) for name in ("cold", "toxicn", "swsr", "cntp")]
    assert done.stderr.index("Non-commercial") < done.stderr.index("Downloading train.json")


def test_only_what_is_lacking_is_downloaded(toy, mirror):
    assert shijin.data_get("Toy", "here", mirror=mirror.url) == [Path("here/toy")]
    Path("here/toy/LICENSE").unlink()
    shijin.data_get(["toy"], "here", mirror=mirror.url)
    assert held("here/toy") == CONTENTS
    assert mirror.asked == [LICENCE, TABLE, LICENCE]


def test_a_changed_file_is_replaced_only_on_request(toy, mirror):
    shijin.data_get("toy", mirror=mirror.url)
    Path("data/toy/LICENSE").write_bytes(b"Mine.\n")
    with pytest.raises(InputError, match=r"LICENSE.*--overwrite"):
        shijin.data_get("toy", mirror=mirror.url)
    assert held("data/toy")["LICENSE"] == b"Mine.\n"
    shijin.data_get("toy", mirror=mirror.url, overwrite=True)
    assert held("data/toy") == CONTENTS


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        (CONTENTS["parts/a.csv"].replace(b"0", b"1"), InputError, "SHA-256"),
        (CONTENTS["parts/a.csv"] * 2, InputError, "SHA-256"),
        ((200, {"Content-Length": len(CONTENTS["parts/a.csv"])}, b"text"), Incomplete, "broke off"),
        ((404, {}, b""), InputError, "404"),
        ((503, {}, b""), Incomplete, "503"),
        ((302, {"Location": "/elsewhere"}, b""), InputError, "redirects to /elsewhere"),
    ],
)
def test_a_bad_download_leaves_nothing(toy, mirror, answer, error, words):
    mirror.files[TABLE] = answer
    with pytest.raises(error, match=words):
        shijin.data_get("toy", mirror=mirror.url)
    assert held("data/toy") == {"LICENSE": CONTENTS["LICENSE"]}
    assert mirror.asked == [LICENCE, TABLE]


def test_a_proxy_reaches_what_cannot_be_reached_directly(toy, mirror, monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        origin = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(Incomplete, match="HTTPS_PROXY"):
            shijin.data_get("toy", mirror=origin)
        mirror.files = {origin + place: data for place, data in mirror.files.items()}
        monkeypatch.setenv("http_proxy", mirror.url)
        shijin.data_get("toy", mirror=origin)
    assert held("data/toy") == CONTENTS


def test_wrong_usage_asks_for_nothing(mirror):
    assert (
        "There are cold, toxicn"
        in command("data", "get", "cold", "x", "--mirror", mirror.url, status=2).stderr
    )
    with pytest.raises(InputError, match="Name the sets"):
        shijin.data_get([], mirror=mirror.url)
    for address in [
        "",
        mirror.url.removeprefix("http://"),
        mirror.url.replace("//", "//me:secret@"),
        "http://[",
    ]:
        with pytest.raises(InputError, match="--mirror must be"):
            shijin.data_get("cold", mirror=address)
    Path("file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        shijin.data_get("cold", "file", mirror=mirror.url)
    assert not mirror.asked
