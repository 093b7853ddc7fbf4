"""Benchmarks in other layouts: read rightly, or refused with the option that picks their columns."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

from glove_jax import AnalogySet, EntitySet, GloveError, SimilaritySet, Vectors, evaluate
from glove_jax.evaluation.ner.conll import read_sentences
from glove_jax.evaluation.ner.entities import entities

VECTORS = "owl 1 0\nhawk 5 1\nfern 1 1\nmoss 0 1\n-- -1 2\n"
SCORE_FIRST = "8.5 owl -- hawk\n4.0 owl -- fern\n1.5 owl -- moss\n"
PAIRS = [("owl", "hawk", 8.5), ("owl", "fern", 4), ("owl", "moss", 1.5)]
QUESTIONS = [["owl", "owls", "fern", "ferns"], ["hawk", "hawks", "moss", "mosses"]]
SENTENCE = (["Ann", "left", "Oslo", "Zoo"], ["B-PER", "O", "B-ORG", "I-ORG"])


def lines(template, rows, header=""):
    return header + "".join(template.format(*row, n=n) + "\n" for n, row in enumerate(rows, 1))


def test_folding_case_keeps_sharp_s_apart_and_finds_dotted_and_composed_letters():
    vectors = Vectors(["busse", "buße", "reue", "izmir", "café"], [[1, 0], [0, 1], [1, 9], [9, 1], [1, 1]])
    pairs = [("Buße", "Reue", 9), ("Busse", "Reue", 1), ("İzmir", "buße", 1), ("CAFE\u0301", "busse", 5)]
    (score,) = evaluate(vectors, similarity=SimilaritySet("made", pairs)).similarity
    assert (score.spearman, score.covered) == (pytest.approx(1), 4)


def test_when_nothing_is_covered_some_missing_words_are_shown(cli, saved):
    command = "evaluate", saved(VECTORS, "vectors.txt")
    assert "such as 'owl-n', 'hawk-n'" in cli(*command, "--similarity", saved("owl-n hawk-n 4\n")).err
    assert "such as 'owls', 'ferns'" in cli(*command, "--analogies", saved("owl owls fern ferns\n")).err
    assert cli(*command, "--similarity", saved("owl hawk 4\nowl elk 2\n")).err == ""


@pytest.mark.parametrize(
    ("template", "header"),
    [
        ("{n},{0},{1},{2}", ""),
        ("{n},{0},{1},{2}", ",0,1,2\n"),
        ("{0},{1},{2}", "0,1,2\n"),
        ("{0}\t{1}\tV\t{2}\tSYNONYMS", ""),
        ("{2},{1},{0}", "score,word2,word1\n"),
        ("{2},{0},{1}", "rating,left,right\n"),
        ("{0},{1},0.5,{2}", "left,right,score_sd,score\n"),
    ],
)
def test_pairs_whose_columns_leave_one_choice(saved, template, header):
    assert SimilaritySet.load(saved(lines(template, PAIRS, header))).pairs == PAIRS


@pytest.mark.parametrize(
    ("template", "header", "columns"),
    [
        ("{2} {0} -- {1}", "", (2, 4, 1)),
        ("{2} {0} {1} 12", "", "2,3,1"),
        ("birds {0} {1} {2}", "", (2, 3, 4)),
        ("{0},{1},0.5,{2}", "left,right,sd_score,mean_score\n", "Left, right,mean_score"),
        ("{0},{1},0.5,{2}", "A title\nleft,right,ann,bob\n", (1, 2, "bob")),
    ],
)
def test_other_pairs_need_their_columns_picked(saved, template, header, columns):
    path = saved(lines(template, PAIRS, header))
    with pytest.raises(GloveError, match=r"--columns N,N,N .*SimilaritySet\.load\(path, columns="):
        SimilaritySet.load(path)
    assert SimilaritySet.load(path, columns).pairs == PAIRS


def test_the_ids_of_items_are_not_confused_with_those_of_rows(saved):
    items = [("71", "82", 0.5), ("93", "71", 0.25)]
    assert SimilaritySet.load(saved(lines("{0},{1},{2}", items))).pairs == items
    path = saved(lines("{n},{0},{1},{2}", items, "id,item_a,item_b,score\n"))
    with pytest.raises(GloveError, match="1 'id', 2 'item_a', 3 'item_b', 4 'score'"):
        SimilaritySet.load(path)
    assert SimilaritySet.load(path, columns=(2, 3, 4)).pairs == items


@given(st.permutations(range(5)), st.sampled_from(" \t,;"), st.sampled_from(["\n", "\r", "\r\n"]))
def test_named_columns_are_found_in_any_order(tmp_path_factory, order, delimiter, end):
    def save(table):
        path = tmp_path_factory.mktemp("order") / "set.csv"
        path.write_bytes("".join(delimiter.join(str(row[i]) for i in order) + end for row in table).encode())
        return path

    pairs = [("word1", "word2", "score", "id", "note"), *((*p, n, "ok") for n, p in enumerate(PAIRS))]
    assert SimilaritySet.load(save(pairs)).pairs == PAIRS
    questions = [("word1", "word2", "word3", "target", "type"), *((*q, "plural") for q in QUESTIONS)]
    assert AnalogySet.load(save(questions)).sections == {"all": QUESTIONS}
    tokens = [("token", "tag", "id", "pos", "note"), *zip(*SENTENCE, "1234", "NVNN", "----", strict=True)]
    assert read_sentences(save(tokens)) == [SENTENCE]


def test_questions_with_an_index_and_a_type(saved):
    template = "{n},plural,{0},{1},{2},{3}"
    path = saved(lines(template, QUESTIONS, ",type,word1,word2,word3,target\n"))
    assert AnalogySet.load(path).sections == {"all": QUESTIONS}
    for header, columns in ("", (3, 4, 5, 6)), ("n,type,this,that,so,what\n", "this,that,so,what"):
        path = saved(lines(template, QUESTIONS, header))
        with pytest.raises(GloveError, match="--columns N,N,N,N"):
            AnalogySet.load(path)
        assert AnalogySet.load(path, columns).sections == {"all": QUESTIONS}


@pytest.mark.parametrize("columns", ["2,4", "0,2,1", "2,2,1", "2,5,1", "2,4,score", ""])
def test_wrong_columns_are_refused(saved, columns):
    with pytest.raises(GloveError, match=r"from 1 to 4|no header with"):
        SimilaritySet.load(saved(SCORE_FIRST), columns)


def test_columns_belong_to_the_benchmark_before_them(cli, refused, saved):
    command = "evaluate", saved(VECTORS, "vectors.txt")
    odd, plain = (
        ("--similarity", saved(SCORE_FIRST)),
        ("--similarity", saved("owl hawk 1\nowl moss 2\n", "b")),
    )
    scores = json.loads(cli(*command, *odd, "--columns", "2,4,1", *plain, "--json").out)["similarity"]
    assert [(score["name"], score["spearman"]) for score in scores] == [("set", 1), ("b", -1)]
    assert "after the benchmark" in refused(*command, "--columns", "2,4,1", *odd)


@pytest.mark.parametrize("command", [["train"], ["sweep"], ["baseline", "svd"]])
def test_the_option_that_an_error_names_is_there_under_every_command(refused, saved, tmp_path, command):
    arguments = (
        *command,
        tmp_path / "absent.txt",
        "--out",
        tmp_path / "run",
        "--similarity",
        saved(SCORE_FIRST),
    )
    assert "--columns" in refused(*arguments)
    assert "absent.txt" in refused(*arguments, "--columns", "2,4,1")


@pytest.mark.parametrize(
    ("template", "header"),
    [
        ("{n}\t{0}\t{1}\t-\t-", "# sent_id = 1\n# text = Ann left Oslo Zoo\n"),
        ("{n}\t{0}\t{1}\t-", "#\tnews.example\t[2009]\n"),
        ("{1}\t{0}", ""),
        ("{0} NNP B-NP {1}", "-DOCSTART- -X- -X- O\n\n"),
        ("{0}, {1}", ""),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r"])
def test_tokens_whose_columns_leave_one_choice(saved, template, header, end):
    text = (lines(template, zip(*SENTENCE, strict=True), header) + "\n") * 10
    found = EntitySet.load(saved(text.replace("\n", end)))
    assert found.train + found.dev + found.test == [SENTENCE] * 10


@pytest.mark.parametrize(
    ("template", "columns"),
    [("{0}\t{1}\t{2}", (1, 2)), ("news/7 {n} {0} {1}", (3, 4)), ("{1} NN {0}", (3, 1))],
)
def test_other_tokens_need_their_columns_picked(saved, template, columns):
    path = saved((lines(template, zip(*SENTENCE, ["O", "O", "B-LOC", "O"], strict=True)) + "\n") * 10)
    with pytest.raises(GloveError, match=r"--columns N,N .*EntitySet\.load"):
        EntitySet.load(path)
    assert EntitySet.load(path, columns).test == [SENTENCE] * 2


@given(
    st.lists(st.tuples(st.sampled_from(["", "PER", "LOC"]), st.integers(1, 4)), min_size=2, max_size=6),
    st.sampled_from(["BIES", "BMES", "BILU", "BIIB"]),
)
def test_every_scheme_of_tags_gives_the_same_entities(tmp_path_factory, spans, scheme):
    def tagged(first, middle, last, single):
        marks = ((kind, single if n == 1 else first + middle * (n - 2) + last) for kind, n in spans)
        return [f"{mark}-{kind}" if kind else "O" for kind, span in marks for mark in span]

    path = tmp_path_factory.mktemp("schemes") / "set"
    path.write_text("".join(f"x {tag}\n" for tag in tagged(*scheme)))
    ((_, tags),) = read_sentences(path)
    assert tags == tagged(*"BIIB")
    assert entities(tags) == {(kind, first, last + 1) for kind, first, last in get_entities(tagged(*"BIES"))}


def test_a_damaged_word_keeps_its_row_but_another_encoding_is_refused(saved):
    text = "кот пёс 7\nкот ёж 2\n"
    cut = text.encode().replace("ж".encode(), b"\xd0")
    assert SimilaritySet.load(saved(cut)).pairs == [("кот", "пёс", 7), ("кот", r"ё\xd0", 2)]
    for encoding in "cp1251", "utf-16":
        with pytest.raises(GloveError, match="not UTF-8"):
            SimilaritySet.load(saved(text.encode(encoding)))
