"""A folder whose manifest is damaged is named as that, and not taken for something else."""

import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "stored" / "format-1-kinds"


@pytest.mark.parametrize("left", [0, 40])
@pytest.mark.parametrize(
    "kind, manifest, command",
    [
        ("sgns/counts", "counts.json", "train IT --out OUT"),
        ("sgns/counts", "counts.json", "ratios IT cat dog"),
        ("sgns", "config.json", "nearest IT cat"),
        ("sgns", "config.json", "train absent.txt --out IT"),
        ("sweep", "sweep.json", "sweep absent.txt --out IT"),
    ],
)
def test_a_damaged_manifest_is_named(tmp_path, refused, kind, manifest, command, left):
    path = shutil.copytree(STORED / kind, tmp_path / "it") / manifest
    path.write_bytes(path.read_bytes()[:left])
    places = {"IT": path.parent, "OUT": tmp_path / "out"}
    assert f"{path} is missing or damaged" in refused(*(places.get(word, word) for word in command.split()))


@pytest.mark.parametrize("content", [None, '{"format": "glove-jax counts", "version": 1}'])
def test_counts_whose_manifest_is_gone_or_lacks_entries_are_not_read_as_text(tmp_path, refused, content):
    path = shutil.copytree(STORED / "sgns" / "counts", tmp_path / "counts") / "counts.json"
    path.write_text(content) if content else path.unlink()
    assert f"{path} is missing or damaged" in refused("train", path.parent, "--out", tmp_path / "out")
