"""Inputs and outputs in buckets. The oracle is the same call on local files."""

import gzip
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from object_servers import aim, dropping, free_ports, on_both, on_s3

import glove_jax
from glove_jax import BucketError, Counts, GloveError, Vectors
from glove_jax._support import buckets, leases
from glove_jax._support.buckets import as_path
from glove_jax._support.errors import Busy
from glove_jax._support.files import locked, staged
from glove_jax._support.scratch import scratch

VECTORS = Vectors(["a", "b", "é"], np.eye(3))


def unread():
    yield pytest.fail("the corpus was read")


def files_in(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@on_both
def test_corpora_of_every_form_count_as_they_do_on_disk(bucket, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(buckets, "BLOCK", 20_000)
    lines = corpus.read_text().splitlines(keepends=True)
    (tmp_path / "text/more").mkdir(parents=True)
    (tmp_path / "text/1 [a]*?#%20.txt").write_text("".join(lines[:50]))
    (tmp_path / "text/more/2.txt.gz").write_bytes(gzip.compress("".join(lines[50:]).encode()))
    (tmp_path / "text/.hidden").write_text("no text\n" * 9)
    (tmp_path / "text2").write_text("only the start of its name is the folder's\n" * 9)
    (tmp_path / "tables").mkdir()
    pq.write_table(pa.table({"text": lines[:50]}), tmp_path / "tables/1.parquet")
    (tmp_path / "tables/2.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in lines[50:]))
    (tmp_path / "tables/_SUCCESS").touch()
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.write(corpus, "corpus.txt")
    shutil.copy(corpus, tmp_path / "all.txt")
    bucket.fill(files_in(tmp_path))
    wanted = glove_jax.count(corpus, window=4).fingerprint
    for name in "all.txt", "all.zip", "text/", "tables":
        assert glove_jax.count(f"{bucket.url}/{name}", window=4).fingerprint == wanted


@on_both
def test_counts_are_written_merged_and_exported(bucket, corpus, tmp_path, cli, monkeypatch):
    bucket.fill({"corpus.txt": corpus.read_bytes()})
    shutil.copy(corpus, tmp_path / "corpus.txt")
    monkeypatch.setattr("glove_jax.counts.chunks.MOST_TOKENS", 20_000)  # so that it spills
    for command in (
        "vocab @/corpus.txt --out @/vocab.txt",
        "count @/corpus.txt --vocab @/vocab.txt --out @/counts",
        "merge @/counts @/counts --out @/twice",
        "export @/twice --format stanford --out @/cooccurrence.bin",
        "ratios @/twice a1 b1",
    ):
        there, here = (cli(*command.replace("@", str(root)).split()) for root in (bucket.url, tmp_path))
        assert ("chunks" in there.err) == command.startswith("count")
        assert there.status == 0 and there.out == here.out.replace(str(tmp_path), bucket.url)
    assert bucket.objects() == files_in(tmp_path)
    imported = glove_jax.read_counts(f"{bucket.url}/cooccurrence.bin", f"{bucket.url}/vocab.txt")
    assert (imported.to_scipy() != Counts.load(tmp_path / "twice").to_scipy()).nnz == 0
    assert not list(scratch().iterdir())


@pytest.mark.parametrize(
    "format, name",
    [
        ("glove", "v.txt.zip"),
        ("word2vec", "v.vec.zst"),
        ("word2vec-binary", "v.bin"),
        ("stanford-bin", "v.bin"),
        ("npz", "v.npz"),
        ("projector", "v"),
    ],
)
def test_vectors_go_there_and_back(bucket, format, name):
    made = glove_jax.export(VECTORS, format, url := f"{bucket.url}/{name}")
    assert str(made[0]) == url
    for source in url, made[0], Path(url):
        loaded = glove_jax.load(source)
        assert loaded.words == VECTORS.words and np.array_equal(loaded.matrix, VECTORS.matrix)
    with pytest.raises(GloveError, match=f"{re.escape(url)} already exists"):
        glove_jax.export(VECTORS, format, url)


def test_benchmarks_and_plots(bucket, pairs, cli, tmp_path):
    sentences = b"Ann B-PER\nsang O\n\n" * 3
    bucket.fill({f"ner/{part}.txt": sentences for part in ("train", "dev", "test")})
    bucket.fill({"pairs.txt": pairs.read_bytes(), "questions.txt": b": s\na b c d\n"})
    similarity = glove_jax.SimilaritySet.load(f"{bucket.url}/pairs.txt")
    assert similarity == glove_jax.SimilaritySet.load(pairs)
    assert list(glove_jax.AnalogySet.load(f"{bucket.url}/questions.txt").sections) == ["s"]
    assert len(glove_jax.EntitySet.load(f"{bucket.url}/ner").test) == 3
    for root in bucket.url, tmp_path:
        assert cli("plot", "weighting", "--out", f"{root}/f.png").status == 0
    assert bucket.objects()["f.png"] == (tmp_path / "f.png").read_bytes()


def test_what_is_not_ours_is_left_alone(bucket, refused, corpus):
    bucket.fill(theirs := {"taken/deep/notes.txt": b"mine", "file": b"mine too"})
    for out in "taken", "file":
        assert "already exists" in refused("count", corpus, "--out", f"{bucket.url}/{out}")
    assert "is a folder" in refused("vocab", corpus, "--out", f"{bucket.url}/taken")
    assert "no such file or folder" in refused("vocab", f"{bucket.url}/tak", "--out", f"{bucket.url}/v.txt")
    assert bucket.objects() == theirs


def test_a_count_killed_at_any_moment_is_refused_and_made_again(bucket, counts):
    other = glove_jax.count([["a", "b"]], min_count=1)
    with bucket.recording() as moments:
        counts.save(f"{bucket.url}/counts")
    assert len(moments) > 5
    for objects in moments:
        after = bucket.another(objects)
        if "counts/counts.json" in objects:
            assert Counts.load(f"{after.url}/counts").fingerprint == counts.fingerprint
            with pytest.raises(GloveError, match="already exists"):
                other.save(f"{after.url}/counts")
            continue
        for read in Counts.load, glove_jax.count:
            with pytest.raises(GloveError, match="only partly uploaded"):
                read(f"{after.url}/counts")
        other.save(f"{after.url}/counts")
        assert Counts.load(f"{after.url}/counts").words == ["a", "b"]
    after = bucket.another(moments[2] | {"counts/notes.txt": b"mine"})
    with pytest.raises(GloveError, match="is not empty"):
        other.save(f"{after.url}/counts")


def test_damaged_counts_are_refused_by_their_url(bucket, counts):
    counts.save(url := f"{bucket.url}/counts")
    bucket.fill({"counts/values.npy": bucket.objects()["counts/values.npy"][:-8] + bytes(8)})
    with pytest.raises(GloveError, match=f"^{re.escape(url)} is damaged"):
        Counts.load(url)


@on_both
def test_a_missing_bucket_is_found_before_the_work(bucket):
    url = bucket.url.replace("://tests", "://absent")
    with pytest.raises((GloveError, BucketError), match=f"cannot write {url}"):
        glove_jax.count(unread(), out=url)
    with pytest.raises(GloveError, match=f"cannot read {url}"):
        glove_jax.load(f"{url}/vectors.txt")


@on_s3
def test_a_refusal_or_a_dead_server_is_not_taken_for_damage(bucket, counts, monkeypatch, refused):
    counts.save(url := f"{bucket.url}/counts")
    aim(monkeypatch, bucket.port, "reader")
    assert Counts.load(url).fingerprint == counts.fingerprint
    with pytest.raises(BucketError, match=r"cannot write .*Access Denied"):
        glove_jax.count(unread(), out=f"{bucket.url}/new")
    for port, user in (bucket.port, "stranger"), (*free_ports(1), "writer"):
        aim(monkeypatch, port, user, attempts=1)
        assert f"error: cannot read {url}" in refused("ratios", url, "a1", "b1")


@on_s3
def test_a_dropped_connection_cuts_no_corpus_short_and_loses_no_counts(bucket, monkeypatch, tmp_path):
    words = np.random.default_rng(0).integers(500, size=(2000, 20)).astype(str).tolist()
    bucket.fill({"corpus.txt": "\n".join(map(" ".join, words)).encode()})
    wanted = glove_jax.count(words).fingerprint
    scratch()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    with dropping(bucket.port, 100_000) as port:
        aim(monkeypatch, port, attempts=1)
        with pytest.raises(BucketError, match="cannot read"):
            glove_jax.count(f"{bucket.url}/corpus.txt")
        with pytest.raises(BucketError, match=r"cannot write .* is kept in") as failure:
            glove_jax.count(words, out=f"{bucket.url}/counts")
    kept = str(failure.value).split()[-1]
    assert Counts.load(kept).fingerprint == wanted
    aim(monkeypatch, bucket.port)
    glove_jax.merge(kept, out=f"{bucket.url}/counts")
    assert Counts.load(f"{bucket.url}/counts").fingerprint == wanted


@pytest.mark.parametrize("url, extra", [("s3://b/x", "[s3]"), ("GS://b/x", "[gcs]")])
def test_a_missing_client_names_its_extra(refused, url, extra):
    with mock.patch.object(buckets, "find_spec", return_value=None):
        assert extra in refused("count", "absent", "--out", url)


def test_a_live_writer_keeps_others_out(bucket, monkeypatch):
    monkeypatch.setattr(leases, "RENEWAL", 0.05)
    folder = as_path(bucket.url)
    with locked(folder, folder), pytest.raises(Busy, match="another process is"), locked(folder, folder):
        pass
    assert not bucket.objects()


@pytest.mark.parametrize("clock", [-3600, 3600])
def test_a_dead_writer_is_replaced_and_one_that_was_replaced_stops(bucket, monkeypatch, clock):
    monkeypatch.setattr(leases, "LIFE", 0.1)
    folder, anothers = as_path(bucket.url), {".lock": f"another {time.time() + clock}".encode()}
    bucket.fill(anothers)
    with locked(folder, folder):
        bucket.fill(anothers)
        with pytest.raises(Busy, match="has taken over"), staged(folder / "file", True) as new:
            new.touch()
    assert bucket.objects() == anothers


def test_the_scratch_of_a_killed_process_goes_and_a_live_one_stays(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    script = "from glove_jax._support.scratch import scratch; print(scratch(), flush=True); input()"
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as first:
        its_own = Path(first.stdout.readline().strip())
        subprocess.run(command, input=b"\n", check=True, capture_output=True)
        assert list(tmp_path.iterdir()) == [its_own.parent]
        first.kill()
    subprocess.run(command, input=b"\n", check=True, capture_output=True)
    assert not list(tmp_path.iterdir())
