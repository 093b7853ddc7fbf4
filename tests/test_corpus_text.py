"""Documents, case, markers and markup, and the signs of a corpus that would give junk."""

import inspect
import itertools
import json
import shutil
import textwrap
import zipfile
from dataclasses import fields
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import glove_jax
from glove_jax import Counts, GloveError, Texts
from glove_jax.corpus import diagnosis, sources
from glove_jax.corpus.settings import CorpusSettings
from glove_jax.counts.settings import CountSettings


def read(corpus, **options):
    return list(glove_jax.documents(corpus, min_count=1, **options))


@given(
    lines=st.lists(st.text("ab \t", max_size=5), max_size=12),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    block=st.integers(1, 20),
    tokenize=st.sampled_from(["words", "whitespace"]),
)
def test_lines_paragraphs_and_files(tmp_path_factory, lines, end, block, tokenize):
    words = [line.split() for line in lines]
    assume(any(words))
    path = tmp_path_factory.mktemp("text") / "text"
    path.write_bytes(end.join(lines).encode())
    expected = {
        "line": [line for line in words if line],
        "paragraph": [[*itertools.chain(*run)] for filled, run in itertools.groupby(words, bool) if filled],
        "file": [[*itertools.chain(*words)]],
    }
    with mock.patch.object(sources, "BLOCK", block), mock.patch.object(diagnosis, "HEAD", block):
        for document, once in expected.items():
            assert read([path, path], document=document, tokenize=tokenize) == once * 2


def test_wrapped_text_is_noticed_and_paragraphs_mend_it(capsys):
    rng, words = np.random.default_rng(0), ["the", "a", "whale", "sea", "harpooner", "of", "sailed"]
    sentences = [" ".join(rng.choice(words, rng.integers(4, 25))) + "." for _ in range(120)]
    paragraphs = [" ".join(sentences[at : at + 6]) for at in range(0, 120, 6)]
    book = Texts("\n\n".join(textwrap.fill(paragraph, 70) for paragraph in paragraphs))
    assert read(book, document="paragraph") == read(Texts(paragraphs))
    read(Texts(sentences))
    read(Texts([sentence[:-1] for sentence in sentences]))
    assert "wrapped" not in capsys.readouterr().err
    read(book)
    assert capsys.readouterr().err.count("--document paragraph") == 1


@pytest.mark.parametrize(
    "text, tokens",
    [
        ("İstanbul'da I\u0307NSAN", "istanbul'da insan"),
        ("<s>a <UNK>, b</s>", "<s> a <unk> , b </s>"),
        ("end<|endoftext|>[MASK] [sic] 1 @,@ 000", "end <|endoftext|> [mask] [ sic ] 1 @,@ 000"),
        ("1<2 and x > y <3", "1 < 2 and x > y < 3"),
    ],
)
def test_dotted_capitals_and_markers(text, tokens):
    assert read(Texts(text)) == [glove_jax.tokenize(text)] == [tokens.split()]


def test_keeping_case(tmp_path, cli):
    text, tokens = "US, us: İz Cafe\u0301 [UNK]", ["US", ",", "us", ":", "İz", "Café", "[UNK]"]
    assert read(Texts(text), keep_case=True) == [glove_jax.tokenize(text, keep_case=True)] == [tokens]
    (tmp_path / "text").write_bytes(text.encode())
    (tmp_path / "words").write_bytes("us\nUS\nCafe\u0301\n".encode())
    cli("count", tmp_path / "text", "--keep-case", "--vocab", tmp_path / "words", "--out", tmp_path / "out")
    counts = Counts.load(tmp_path / "out")
    assert (counts.words, counts.row("US").tolist()) == (["us", "US", "Café"], [1, 0, 0.5])


@pytest.mark.parametrize("revision", ["", ' revid="9"'])
def test_wikiextractors_tags_are_no_words(tmp_path, revision):
    article = (
        f'<doc id="1"{revision} url="https://example.org/?curid=1" title="R&D">\nFrog\n\nA &amp; b\n</doc>\n'
    )
    (path := tmp_path / "wiki_00").write_text(article * 2)
    assert read(path) == [["frog"], ["a", "&", "b"]] * 2
    assert read(path, document="file") == [["frog", "a", "&", "b"]] * 2


@pytest.mark.parametrize("start", ['<?xml version="1.0"?>', "\n<!DOCTYPE html>", "<DOC>", '<text id="a">'])
def test_other_markup_is_refused_unless_it_is_called_text(tmp_path, start):
    (path := tmp_path / "dump").write_text(f"{start}\na b")
    with pytest.raises(GloveError, match=r"markup.*--corpus-format text"):
        read(path)
    assert read(path, corpus_format="text")[-1] == ["a", "b"]


@pytest.mark.parametrize("tokenize", ["words", "whitespace"])
@pytest.mark.parametrize(
    "segmented",
    [
        "我们 今天 学习 数学 ， 他们 明天 去 北京 。",
        "私 は 新しい コンピューター を 東京 で 買い まし た 。",
        "วันนี้ ฉัน ไป โรงเรียน กับ เพื่อน ของ ฉัน ตอน เช้า",
    ],
)
def test_unsegmented_text_is_refused(capsys, segmented, tokenize):
    raw = segmented.replace(" ", "")
    with pytest.raises(GloveError, match=r"no spaces between its words.*segmenter"):
        read(Texts([raw] * 9), tokenize=tokenize)
    assert read(Texts(segmented), tokenize=tokenize) == [segmented.split()]
    assert read([[raw]]) == [[raw]]
    read(Texts(["an English line that is not short"] * 50 + [raw]), tokenize=tokenize)
    assert "segmenter" not in capsys.readouterr().err
    read(Texts(["an English line that is not short"] * 5 + [raw]), tokenize=tokenize)
    assert "segmenter" in capsys.readouterr().err


@pytest.mark.parametrize("command", [["vocab"], ["count"], ["train", "--epochs", 0, "--dim", 2]])
def test_the_commonest_words_are_shown(tmp_path, cli, command):
    (tmp_path / "text").write_text("b c b \x1b[2J b c")
    flags = "--min-count", 1, "--tokenize", "whitespace", "--json", "--out", tmp_path / "out"
    _, out, err = cli(*command, tmp_path / "text", *flags)
    assert "read 6 tokens of 3 words; the commonest: b c '\\x1b[2J'\n" in err
    assert isinstance(json.loads(out), dict)


def test_a_zips_hidden_files_are_named(tmp_path, capsys):
    with zipfile.ZipFile(path := tmp_path / "texts.zip", "w") as archive:
        for name in "../up.txt", ".notes", "a.txt":
            archive.writestr(name, name[-5])
    assert read(path) == [["p"], ["a"]]
    assert ".notes" in capsys.readouterr().err


@pytest.mark.parametrize("rule", [{"keep_case": True}, {"document": "file"}])
def test_counts_record_their_rules(tmp_path, rule):
    plain, other = (glove_jax.count(Texts("a b a"), min_count=1, **options) for options in ({}, rule))
    [(name, value)] = rule.items()
    assert other.origin == plain.origin | rule
    with pytest.raises(GloveError, match=f"--{name.replace('_', '-')} {value} and"):
        glove_jax.merge([other, plain])
    glove_jax.baseline("svd", Texts("a b a"), min_count=1, dim=1, out=tmp_path)
    with pytest.raises(GloveError, match=rf"{name} \w+ \(now {value}\)"):
        glove_jax.baseline("svd", Texts("a b a"), min_count=1, dim=1, out=tmp_path, **rule)


def test_format_1_counts_merge_with_new_ones(tmp_path):
    old = Counts.load(shutil.copytree(Path(__file__).parent / "stored/format-1/counts", tmp_path / "old"))
    options = {"tokenize": "whitespace", "keep_case": True, "window": 2, "vocab": tmp_path / "old/vocab.txt"}
    new = glove_jax.count(Texts("d a"), **options)
    assert new.origin.keys() == old.origin.keys()
    assert glove_jax.merge([old, new]).row("d").tolist() == [3, 1.5, 1, 0]


@pytest.mark.parametrize(
    "function, group",
    [
        (glove_jax.count, CountSettings),
        (glove_jax.vocab, CorpusSettings),
        (glove_jax.documents, CorpusSettings),
    ],
)
def test_a_signature_shows_every_setting(function, group):
    own = {"corpus", "out", "force", "longest", "unknown"}
    shown = {name: p.default for name, p in inspect.signature(function).parameters.items() if name not in own}
    assert shown == {field.name: field.default for field in fields(group)}
    with pytest.raises(GloveError, match="did you mean 'min_count'"):
        function([["a"]], min_cont=1)
