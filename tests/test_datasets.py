"""Named data, downloaded from a server on loopback."""

import hashlib
import socket
import threading
import zipfile
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from glove_jax._support import datasets, downloads
from glove_jax._support.datasets import Dataset, resolve
from glove_jax._support.downloads import Copy
from glove_jax._support.errors import GloveError
from glove_jax.runs.loading import load

CONTENT = b"cat dog 7\n"
REAL = datasets.DATASETS


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache and an empty registry, so that no test can reach a real address."""
    monkeypatch.setenv("GLOVE_JAX_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(datasets, "DATASETS", {})
    monkeypatch.setattr(downloads, "PAUSES", (0, 0, 0))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache"


class Handler(SimpleHTTPRequestHandler):
    """Serves a folder. The first two requests for busy.txt are turned away, and for cut.txt, broken off."""

    def do_GET(self):
        self.server.asked[self.path] += 1
        if self.server.asked[self.path] > 2 or self.path not in ("/busy.txt", "/cut.txt"):
            return super().do_GET()
        self.send_response(503 if self.path == "/busy.txt" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(CONTENT[:3])


@pytest.fixture
def asked():
    return Counter()


@pytest.fixture
def site(tmp_path, asked):
    """The address of a server for tmp_path/site, which holds the dataset "pets30"."""
    (tmp_path / "site").mkdir()
    for name in "pets.txt", "busy.txt", "cut.txt":
        (tmp_path / "site" / name).write_bytes(CONTENT)
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "site")) as server:
        server.asked = asked
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield register(f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


def register(address, **contents):
    """Each keyword is a copy: the stem of its file, and the bytes that its checksum is of."""
    copies = tuple(
        Copy(f"{address}/{stem}.txt", content and hashlib.sha256(content).hexdigest())
        for stem, content in (contents or {"pets": CONTENT}).items()
    )
    datasets.DATASETS["pets30"] = Dataset("similarity", "pets.txt", copies)
    return address


def test_a_name_downloads_once_however_it_is_spelt(site, cache):
    assert resolve("pets30", "similarity").read_bytes() == CONTENT
    Path("site/pets.txt").unlink()
    assert resolve("Pets-30", "similarity") == cache / "pets.txt"


@pytest.mark.parametrize(("content", "cause"), [(b"other", "fails its checksum"), (None, "HTTP 404")])
def test_a_failed_download_leaves_nothing(site, cache, content, cause):
    Path("site/pets.txt").write_bytes(content) if content else Path("site/pets.txt").unlink()
    with pytest.raises(GloveError, match=cause):
        resolve("pets30", "similarity")
    assert not list(cache.iterdir())


def test_offline_the_error_gives_the_url_and_a_place_that_works(cache):
    with socket.socket() as deaf:  # bound but not listening
        deaf.bind(("127.0.0.1", 0))
        address = register(f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(GloveError) as caught:
            resolve("pets30", "similarity")
        assert f"{address}/pets.txt" in str(caught.value) and str(cache / "pets.txt") in str(caught.value)
        (cache / "pets.txt").write_bytes(CONTENT)
        assert resolve("pets30", "similarity") == cache / "pets.txt"


def test_a_wrong_file_in_the_cache_is_reported_and_kept(site, cache):
    cache.mkdir()
    (cache / "pets.txt").write_bytes(b"mine")
    with pytest.raises(GloveError, match="fails its checksum"):
        resolve("pets30", "similarity")
    assert (cache / "pets.txt").read_bytes() == b"mine"


def test_a_path_wins_and_a_misspelt_name_gets_a_suggestion(site, cache):
    with pytest.raises(GloveError, match="did you mean 'pets30'"):
        resolve("pet30", "similarity")
    assert resolve("absent/pets30.txt", "similarity") == Path("absent/pets30.txt")
    Path("pets30").touch()
    assert resolve("pets30", "similarity") == Path("pets30") and not cache.exists()


def test_named_vectors_are_read_from_their_archive_with_a_word_on_the_rest(site, capsys):
    with zipfile.ZipFile("site/toy.zip", "w") as archive:
        archive.writestr("toy.1d.txt", "frog 1.5\n")
        archive.writestr("toy.2d.txt", "frog 1 2\ntoad 3 4\n")
    for name, member in {"toy.2d": "toy.2d.txt", "toy.3d": "toy.3d.txt", "toy": None}.items():
        datasets.DATASETS[name] = Dataset("vectors", "toy.zip", (Copy(f"{site}/toy.zip"),), member)
    assert load("toy.2d").matrix.tolist() == [[1, 2], [3, 4]]
    assert "reading toy.2d.txt, and not toy.1d.txt" in capsys.readouterr().err
    for name in "toy.3d", "toy":
        with pytest.raises(GloveError, match=r"toy\.1d\.txt, toy\.2d\.txt"):
            load(name)


@pytest.mark.parametrize("stem", ["busy", "cut"])
def test_a_passing_failure_is_tried_again(site, asked, stem):
    register(site, absent=CONTENT, **{stem: CONTENT})
    assert resolve("pets30", "similarity").read_bytes() == CONTENT
    assert asked == {"/absent.txt": 1, f"/{stem}.txt": 3}


def test_each_copy_must_match_its_own_checksum(site, asked):
    Path("site/first.txt").write_bytes(CONTENT)
    register(site, first=b"other", pets=CONTENT, busy=CONTENT)
    assert resolve("pets30", "similarity").read_bytes() == CONTENT
    assert list(asked.items()) == [("/first.txt", 1), ("/pets.txt", 1)]


@pytest.mark.parametrize("second", [b"from a mirror", None])
def test_the_cache_may_hold_any_of_the_copies(site, cache, asked, second):
    cache.mkdir()
    (cache / "pets.txt").write_bytes(b"from a mirror")
    register(site, pets=CONTENT, mirror=second)
    assert resolve("pets30", "similarity").read_bytes() == b"from a mirror" and not asked


def test_a_page_in_place_of_an_archive_is_not_kept(site, cache):
    datasets.DATASETS["toy"] = Dataset("vectors", "toy.zip", (Copy(f"{site}/pets.txt"),))
    with pytest.raises(GloveError, match="not a zip archive"):
        load("toy")
    assert not list(cache.iterdir())


@pytest.mark.parametrize(
    ("name", "file", "torchtexts"),
    [
        ("glove.6B.50d", "glove.6B.zip", "617afb2f"),
        ("glove.42B.300d", "glove.42B.300d.zip", "03d5d7fa"),
        ("glove.840B.300d", "glove.840B.300d.zip", "c06db255"),
        ("glove.twitter.27B.25d", "glove.twitter.27B.zip", "792af52f"),
    ],
)
def test_stanfords_site_comes_second_with_the_checksum_of_that_url(name, file, torchtexts):
    first, second = REAL[name].copies
    assert REAL[name].file == file and first.url.endswith(f"/{file}") and first.sha256 != second.sha256
    assert (second.url, second.sha256[:8]) == (f"https://nlp.stanford.edu/data/{file}", torchtexts)
