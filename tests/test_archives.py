"""No file of a zip archive is passed over without a word."""

import zipfile

import pytest

from glove_jax._support.errors import GloveError
from glove_jax._support.files import zip_members
from glove_jax.runs.loading import load


@pytest.fixture
def zipped(tmp_path):
    def save(*names):
        with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
            for number, name in enumerate(names):
                archive.writestr(name, f"frog {number}.5\n")
        return tmp_path / "set.zip"

    return save


def test_hidden_files_are_named_once(zipped, capsys):
    path = zipped(".notes/a.txt", "../b.txt", "__MACOSX/._b.txt")
    with zip_members(path) as members:
        assert [member.at for member in members] == ["../b.txt"]
    assert "skipping hidden files: .notes/a.txt, __MACOSX/._b.txt" in capsys.readouterr().err
    assert load(path).matrix.tolist() == [[1.5]]
    assert capsys.readouterr().err == f"{path}: reading ../b.txt, and not .notes/a.txt, __MACOSX/._b.txt\n"


def test_several_files_of_vectors_are_refused_by_name(zipped):
    with pytest.raises(GloveError, match=r"holds 7 files \(a, b, c, d, e and 2 more\)"):
        load(zipped(*"abcdefg"))


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_two_files_of_one_name_are_refused(zipped):
    with pytest.raises(GloveError, match=r"several files named a\.txt"):
        load(zipped("a.txt", "a.txt"))
