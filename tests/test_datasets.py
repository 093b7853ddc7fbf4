"""Named data, downloaded from a server on loopback."""

import hashlib
import socket
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from glove_jax._support import datasets
from glove_jax._support.datasets import Dataset, resolve
from glove_jax._support.errors import GloveError
from glove_jax.runs.loading import load

CONTENT = b"cat dog 7\n"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache and an empty registry, so that no test can reach a real address."""
    monkeypatch.setenv("GLOVE_JAX_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(datasets, "DATASETS", {})
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache"


@pytest.fixture
def site(tmp_path):
    """The address of a server for tmp_path/site, which holds the dataset "pets30"."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site/pets.txt").write_bytes(CONTENT)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield register(f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


def register(address):
    sha256 = hashlib.sha256(CONTENT).hexdigest()
    datasets.DATASETS["pets30"] = Dataset("similarity", "pets.txt", f"{address}/pets.txt", sha256)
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


def test_named_vectors_are_read_from_their_archive(site):
    with zipfile.ZipFile("site/toy.zip", "w") as archive:
        archive.writestr("toy.1d.txt", "frog 1.5\n")
        archive.writestr("toy.2d.txt", "frog 1 2\ntoad 3 4\n")
    datasets.DATASETS["toy.2d"] = Dataset("vectors", "toy.zip", f"{site}/toy.zip", member="toy.2d.txt")
    assert load("toy.2d").matrix.tolist() == [[1, 2], [3, 4]]
