"""Vocabulary files from other tools and from spreadsheets."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from glove_jax import Counts, GloveError, Vocabulary


def load(folder, text):
    (folder / "vocab").write_bytes(text.encode())
    vocabulary = Vocabulary.load(folder / "vocab")
    return dict(zip(vocabulary.words, vocabulary.frequencies.tolist(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        'the 100000\r" 20\rcat 3\r',
        'word,count\rthe,1.00E+05\r"""",2.0E+01\rcat,3E+00',
        '"word" "count"\n"the" 1e+05\n"\\"" 20\n"cat" 3\n',
        '"the"\t"100000"\n""""\t"20"\n"cat"\t"3"\n',
        '# Exported today\n# From: a wiki\nword\tcount\nthe\t100000\n"\t20\ncat\t3\nTotal\t100023\n',
    ],
)
def test_forms_that_give_the_clean_files_words(tmp_path, text):
    assert load(tmp_path, text) == {"the": 100_000, '"': 20, "cat": 3}


def test_words_that_only_look_like_markup_stay(tmp_path):
    assert load(tmp_path, '"a" 5\nb 3\ntotal 2\n') == {'"a"': 5, "b": 3, "total": 2}
    assert load(tmp_path, "paris,tx\n1,000\nrome,ga\n") == {"paris,tx": 0, "1,000": 0, "rome,ga": 0}


@pytest.mark.parametrize(
    "text, cause",
    [
        ("the 5\n\ncat 3\nthe 2\n", "line 4: 'the' is on line 1 already"),
        ("word,count\nthe,n/a\ncat,3\ndog,2\n", "line 2: expected a word and its count"),
        ("the,9\nnew york,5\ncat,3\ndog,2\n", "line 2: 'new york' is not a word"),
        ("count,word\n9,the\n3,cat\n", "table with other columns"),
        ("word;count;note\nthe;9;ok\ncat;3;ok\n", "table with other columns"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, cause):
    with pytest.raises(GloveError, match=cause):
        load(tmp_path, text)


WORDS = st.text("ab1,;.\u00a0\u2028", min_size=1, max_size=4).map("w{}w".format)


@given(st.dictionaries(WORDS, st.integers(0, 10**17), min_size=1), st.sampled_from(["\n", "\r\n", "\r"]))
def test_any_line_end_gives_back_the_words(tmp_path_factory, counts, end):
    text = "".join(f"{word} {count}{end}" for word, count in counts.items())
    assert list(load(tmp_path_factory.getbasetemp(), text).items()) == list(counts.items())


def test_cr_alone_ends_a_line_in_a_counts_folder(tmp_path, counts):
    counts.save(tmp_path)
    (tmp_path / "vocab.txt").write_bytes((tmp_path / "vocab.txt").read_bytes().replace(b"\n", b"\r"))
    assert Counts.load(tmp_path).words == counts.words
