"""`harness datasets`, against a server of the test's own."""

import io
import shutil
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harness.cache.digests import content_digest
from harness.data.load import load
from suites import write_plugins, write_suite

PLUGIN = '''
@dataclass(frozen=True)
class Ward(PublicSet):
    """Made-up images."""

    credit, terms, subfolder, most_bytes = "Nobody.", "Free.", "data", 200_000
    url, digest = "{url}/set.zip", "{digest}"

    def row(self, name):
        return dict(patient=name.split("_")[0]) if name.endswith(".png") else None
'''


@pytest.fixture
def served():
    """The address, and the bodies by path. That of /cut is promised whole and sent in half."""
    bodies = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = bodies.get(self.path)
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write((body or b"")[: len(body) // 2 if self.path == "/cut" else None])

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", bodies
        server.shutdown()


@pytest.fixture
def get(served, command, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (url, bodies), rng = served, np.random.default_rng(0)
    Path("repo-abc/data").mkdir(parents=True)
    for number in range(40):
        picture = Image.fromarray(rng.integers(256, size=(16, 16), dtype=np.uint8))
        picture.save(f"repo-abc/data/p{number // 2}_{number}.png")
    write_plugins(PLUGIN.format(url=url, digest=content_digest(Path("repo-abc/data"))), "Ward")
    Path("repo-abc/data/.DS_Store").write_text("left by a viewer")
    bodies["/set.zip"] = bodies["/cut"] = Path(
        shutil.make_archive("set", "zip", ".", "repo-abc")
    ).read_bytes()
    return lambda *more: command(
        "datasets", "get", "ward", "--plugin", "mine.py", "--cache", "cache", *more
    )


def test_a_set_is_listed_fetched_once_and_then_known_by_name(get, served, command):
    options = "--plugin", "mine.py", "--cache", "cache"
    listed = command("datasets", *options)[1]
    assert all(each in listed for each in ("pneumonia", "CC BY 4.0", "Credit: Nobody.", "get ward"))
    suite = write_suite(settings={"data": "ward"}, controls="noise")
    assert "harness datasets get ward" in command("bench", suite, "--dry-run", *options)[2]
    assert get()[0] == 0
    served[1].clear()
    assert get()[0] == 0
    assert load(Path("cache/datasets/ward"), 16).patients == 20
    assert command("bench", suite, "--dry-run", *options)[0] == 0
    Path("ward").mkdir()  # A path of that name goes first.
    assert "no images" in command("bench", suite, "--dry-run", "--data", "ward", *options)[2]


@pytest.mark.parametrize("source", ["repo-abc", "repo-abc/data", "set.zip", "set.tar.gz"])
def test_a_local_copy_will_do(get, served, source):
    served[1].clear()
    shutil.make_archive("set", "gztar", ".", "repo-abc")
    assert get("--from", source)[0] == 0
    assert len(list(Path("cache/datasets/ward/data").iterdir())) == 40


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("/cut", "connection was cut"),
        ("/gone", "404"),
        ("/page", "not a whole zip"),
        ("/other", "should have"),
        ("/huge", "limit of 200,000 bytes"),
        ("/swells", "limit of 200,000 bytes"),
    ],
)
def test_a_bad_download_is_refused_and_leaves_nothing(get, served, path, said):
    url, bodies = served
    for name, content in {"/other": b"changed", "/swells": bytes(10**6)}.items():
        with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as zipped:
            zipped.writestr("repo/data/p0_0.png", content)
        bodies[name] = archive.getvalue()
    bodies |= {"/page": b"<html>Sign in</html>", "/huge": bytes(200_001)}
    status, _, errors = get("--from", url + path)
    assert status == 2 and said in errors
    assert not list(Path("cache/datasets").iterdir())
    assert get()[0] == 0


def test_a_damaged_copy_is_fetched_again(get):
    get()
    Path("cache/datasets/ward/data/p0_0.png").write_text("damaged")
    assert get()[0] == 0
    assert len(load(Path("cache/datasets/ward"), 16).images) == 40


def test_nothing_in_an_archive_is_written_outside_the_set(get):
    with tarfile.open("odd.tar", "w") as packed:
        packed.add("repo-abc")
        packed.add("repo-abc/data/p0_0.png", "repo-abc/data/../../../../../escaped.png")
        link = tarfile.TarInfo("repo-abc/data/link.png")
        link.type, link.linkname = tarfile.SYMTYPE, "../../../../../mine.py"
        packed.addfile(link)
    assert get("--from", "odd.tar")[0] == 0
    assert not [*Path().rglob("escaped.png"), *Path().rglob("link.png")]


@pytest.mark.slow
def test_pneumonia_by_name_has_the_patients_and_classes_of_its_manifest(real_data, command):
    source = real_data("pneumonia")
    assert command("datasets", "get", "pneumonia", "--from", source, "--cache", "cache")[0] == 0
    ours, theirs = (
        sorted(Path(x, "manifest.csv").read_text().split())
        for x in ("cache/datasets/pneumonia", source)
    )
    assert ours == theirs
