"""URLs that are not buckets, and outputs that are folders already."""

import errno
import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import glove_jax
from glove_jax import Counts, GloveError, Run, Vectors, Vocabulary
from glove_jax._support.buckets import as_path
from glove_jax._support.files import check_space, scratch_for, staged

VECTORS = Vectors(["a", "b"], np.eye(2))


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def unread():
    yield pytest.fail("the corpus was read")


@pytest.mark.parametrize(
    "command",
    [
        "vocab absent URL --out o",
        "vocab absent --out URL",
        "count absent --vocab URL --out o",
        "count absent --out URL",
        "merge absent URL --out o",
        "ratios URL a b",
        "train URL --out o",
        "train absent --init-from URL --out o",
        "train absent --analogies URL --out o",
        "sweep absent --similarity URL --out o",
        "baseline svd absent --out URL",
        "demo --out URL",
        "evaluate absent URL",
        "evaluate absent --ner URL",
        "nearest URL a",
        "plot loss absent URL --out o.png",
        "export URL --format glove --out o",
    ],
)
def test_a_command_refuses_a_url_before_it_looks_at_anything_else(here, refused, command):
    assert "hf://datasets/x is a URL" in refused(*command.replace("URL", "hf://datasets/x").split())
    assert not list(here.iterdir())


@pytest.mark.parametrize("url", ["hf://datasets/x.png", Path("hf://datasets/x.png")])
def test_every_call_refuses_a_url(here, url, counts):
    takers = [glove_jax.vocab, glove_jax.count, glove_jax.train, glove_jax.sweep]
    takers.append(lambda source, **options: glove_jax.baseline("svd", source, **options))
    for call in takers:
        for source, options in (url, {}), (unread(), {"out": url}), (unread(), {"vocab": url}):
            with pytest.raises(GloveError, match="is a URL"):
                call(source, **options)
    for call in (
        *(glove_jax.load, glove_jax.load_params, glove_jax.documents, glove_jax.merge, glove_jax.plots.loss),
        *(Counts.load, Run.load, Vocabulary.load, counts.save, counts.vocabulary.save),
        *(glove_jax.AnalogySet.load, glove_jax.SimilaritySet.load, glove_jax.EntitySet.load),
        lambda url: glove_jax.read_counts("absent.bin", url),
        lambda url: glove_jax.merge([counts], out=url),
        lambda url: glove_jax.train(unread(), init_from=url),
        lambda url: glove_jax.export(VECTORS, "glove", url),
        lambda url: glove_jax.export(url, "glove", "out.txt"),
        lambda url: glove_jax.plots.save(glove_jax.plots.words(VECTORS), url),
    ):
        with pytest.raises(GloveError, match="is a URL"):
            call(url)
    assert not list(here.iterdir())


def test_what_is_a_url():
    for path in "a:b", "12:30/x", "C:/data", "C:\\data", "/data/gs:/bucket", "runs/http://x", "-":
        assert as_path(path) == Path(path)
    for url in "HF://b", "hf://datasets/x", "file:///x", "abfs+https://b", "zip::s3://b", "az:/b":
        with pytest.raises(GloveError, match="is a URL"):
            as_path(url)
    for url in "GS://b/x", "gs:/b/x/", Path("gs://b/x"):  # no request is made
        assert str(as_path(url).parent / "y") == "gs://b/y"
    with pytest.raises(GloveError, match="names no bucket"):
        as_path("s3://")


def test_a_word_may_be_a_url(here, cli):
    Path("vectors.txt").write_text("ftp://a 1 0\nb 1 1\n")
    assert cli("nearest", "vectors.txt", "ftp://a").out.split()[-2:] == ["b", "0.7071"]


@pytest.mark.parametrize("name", [".", "../link"])
@pytest.mark.parametrize("job", ["count", "merge", "train", "export"])
def test_an_empty_folder_is_filled_and_nothing_is_made_beside_it(tmp_path, monkeypatch, counts, job, name):
    """As a mount point needs, and a folder whose parent is read-only."""
    (folder := tmp_path / "disk").mkdir()
    (folder / "lost+found").mkdir()
    (tmp_path / "link").symlink_to(folder)
    monkeypatch.chdir(folder)
    os.utime(tmp_path, (0, 0))
    if job == "count":
        with mock.patch("glove_jax.counts.chunks.MOST_TOKENS", 3):
            glove_jax.count([["a", "b", "a"]] * 2, min_count=1, window=1, out=name)
        assert Counts.load(".").row("a").tolist() == [0, 4]
    elif job == "merge":
        glove_jax.merge([counts], out=name)
        assert Counts.load(".").fingerprint == counts.fingerprint
    elif job == "train":
        run = glove_jax.train(counts, dim=2, epochs=0, devices=1, out=name)
        np.testing.assert_array_equal(glove_jax.load(".").matrix, run.vectors.matrix)
    else:
        glove_jax.export(VECTORS, "projector", name)
        np.testing.assert_array_equal(glove_jax.load(".").matrix, VECTORS.matrix)
    assert folder.samefile(".") and (folder / "lost+found").is_dir() and tmp_path.stat().st_mtime == 0
    assert {path.name for path in folder.glob(".*")} <= {".lock"}


def test_a_failure_leaves_the_folder_empty_and_a_kill_does_not_block_it(here, counts):
    with pytest.raises(KeyboardInterrupt), staged(".") as new:
        counts.save(new)
        raise KeyboardInterrupt
    assert not list(here.iterdir())
    (scratch_for(".", "partial") / "new" / here.name).mkdir(parents=True)
    counts.save(".")
    assert Counts.load(".").fingerprint == counts.fingerprint


def test_an_output_that_cannot_be_written_is_refused_before_the_corpus_is_read(here):
    Path("file").touch()
    Path("empty").mkdir()
    with pytest.raises(GloveError, match="file is a file, not a folder"):
        glove_jax.count(unread(), out="file/counts")
    with pytest.raises(GloveError, match="is not empty"):
        glove_jax.count(unread(), out=".")
    with pytest.raises(GloveError, match="empty is a folder"):
        glove_jax.vocab(unread(), out="empty")
    with pytest.raises(GloveError, match="empty is a folder"):
        glove_jax.export("absent.txt", "glove", "empty")
    with (
        mock.patch.object(tempfile, "TemporaryFile", side_effect=OSError(errno.EROFS, "Read-only")),
        pytest.raises(GloveError, match="cannot write empty: Read-only"),
    ):
        glove_jax.count(unread(), out="empty")


@pytest.mark.parametrize(
    "needed, free, said",
    [
        (300_000, 200_000, "300 kB is needed and 200 kB is free"),
        (1_000_002, 1_000_001, "2 MB is needed and 1 MB is free"),
        (2_000_000_000, 1_999_999_999, "2.00 GB is needed and 1.99 GB is free"),
    ],
)
def test_the_space_needed_reads_as_more_than_is_free(tmp_path, needed, free, said):
    with (
        mock.patch.object(shutil, "disk_usage", return_value=mock.Mock(total=10**12, free=free)),
        pytest.raises(GloveError, match=said),
    ):
        check_space(tmp_path, needed)
