"""Every page's commands and Python, in the order that a reader meets them."""

import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import corpora
import numpy as np
import pytest

import glove_jax

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(
    r"```python\n(?P<python>(?s:.*?))```|^    glove-jax (?P<command>(?:.*\\\n)*.*)", re.MULTILINE
)
ELSEWHERE = ("wiki17m", "://")  # measurements; and clusters and buckets, which have tests of their own
TAGGED = "ice B-X\nis O\n\nthe O\nfrog B-Y\n\n" * 10


def examples(page):
    found = EXAMPLE.finditer(page.read_text(encoding="utf-8"))
    return [example for example in found if not any(sign in example[0] for sign in ELSEWHERE)]


@pytest.fixture(scope="module")
def belongings(tmp_path_factory):
    """Small stand-ins for what the examples read. A file wins over a name, so nothing is downloaded."""
    home, words = tmp_path_factory.mktemp("reader"), corpora.FAMOUS.split()
    files = {
        "corpus.txt corpus/a.txt text8 2025.txt 2026.txt my-domain.txt": corpora.with_famous_words(),
        "google msr": "man king woman queen\n",
        "wordsim353 rw men my-pairs.csv": "ice steam 3\nice gas 2\nfrog row 1\n",
        "wikigold wnut17 conll2003/train conll2003/dev conll2003/test": TAGGED,
    }
    for names, text in files.items():
        for path in map(home.joinpath, names.split()):
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
    vectors = glove_jax.Vectors([*words, "the"], np.random.default_rng(0).normal(size=(len(words) + 1, 100)))
    for name in "glove.6B.50d", "glove.6B.50d.txt", "glove.6B.100d":
        glove_jax.export(vectors, "glove", home / name)
    glove_jax.export(vectors, "stanford-bin", home / "vectors.bin")
    return home


def case(page):
    return pytest.param(
        page, id=page.stem, marks=[pytest.mark.gensim] * (page.stem in ("handoffs", "methods", "vectors"))
    )


@pytest.mark.parametrize("page", [case(page) for page in PAGES if examples(page)])
def test_a_pages_examples_run(tmp_path, monkeypatch, cli, belongings, page):
    monkeypatch.chdir(shutil.copytree(belongings, tmp_path / "home"))
    monkeypatch.setenv("GLOVE_JAX_DATA", "/dev/null/nowhere")
    monkeypatch.setattr("glove_jax._support.budget.resident", lambda: 400_000_000)  # as in a new process
    for name in "train", "sweep":  # quicker, unless an example says otherwise
        monkeypatch.setattr(glove_jax, name, partial(getattr(glove_jax, name), epochs=2, devices=2))
    names = {}
    for name in ("wiki", "a", "b") if page.stem == "vectors" else ():  # other pages start from nothing
        glove_jax.train("corpus.txt", dim=8, similarity="rw", eval_every=1, out=f"runs/{name}")
    for example in examples(page):
        if example["python"]:
            exec(example["python"], names)
            continue
        words = shlex.split(example["command"].replace("\\\n", ""), comments=True)
        status, _, errors = cli(*words, *["--epochs", 1, "--devices", 2] * (words[0] in ("train", "sweep")))
        assert status == 0, errors


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], target
