"""Tables, in files and in Python, give the counts of their text."""

import csv
import gzip
import io
import json
import subprocess
import sys
import zipfile
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import glove_jax
from glove_jax import GloveError, Texts
from glove_jax.corpus import delimited, diagnosis, sources

ROWS = ['Кошка спит, "дома".\nThe cat sleeps.', "A dog; a cat"]
LINES = [
    ["кошка", "спит", ",", '"', "дома", '"', "."],
    ["the", "cat", "sleeps", "."],
    ["a", "dog", ";", "a", "cat"],
]
JSONL = "".join(json.dumps({"id": k, "text": text}) + "\n" for k, text in enumerate(ROWS))
CSV = 'id,text\n0,"Кошка спит, ""дома"".\nThe cat sleeps."\n1,A dog; a cat\n'
FRAME = pd.DataFrame({"other": [1, "x", [2]], "text": [ROWS[0], None, ROWS[1]]})
ARROW = pa.table({"id": [0, 1, 2], "text": [ROWS[0], None, ROWS[1]]})


def read(corpus, **options):
    return list(glove_jax.documents(corpus, min_count=1, **options))


def parquet(table=ARROW):
    pq.write_table(table, file := io.BytesIO(), row_group_size=2)
    return file.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (path := tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@given(
    rows=st.lists(st.none() | st.text('ab "\\,;\t\n\r\u2028é', max_size=20), min_size=1, max_size=6),
    suffix=st.sampled_from(["jsonl", "csv", "parquet"]),
    document=st.sampled_from(["line", "paragraph", "file"]),
    block=st.integers(1, 30),
)
def test_a_row_reads_as_a_file_does(tmp_path_factory, rows, suffix, document, block):
    assume(any(glove_jax.tokenize(row or "") for row in rows))
    folder = tmp_path_factory.mktemp("rows")
    for k, row in enumerate(rows):
        (folder / f"{k}.txt").write_bytes((row or "").encode())
    expected, path = read(folder, document=document), folder / f"table.{suffix}"
    frame = pd.DataFrame({"id": range(len(rows)), "text": rows})
    if suffix == "csv":
        frame.to_csv(path, index=False, lineterminator="\r\n")
    elif suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True, force_ascii=False)
    else:
        frame.to_parquet(path)
    with mock.patch.object(sources, "BLOCK", block), mock.patch.object(diagnosis, "HEAD", block):
        assert read(path, document=document) == read(frame, document=document) == expected


@pytest.mark.parametrize(
    "name, content",
    [
        ("t.ndjson", JSONL),
        ("t.JSONL.gz", gzip.compress(JSONL.encode())),
        ("t.jsonl", "\ufeff" + JSONL.replace("\n", "\r\n\r\n").replace('"text"', '"Text"').strip()),
        ("t.jsonl", '{"id": "x"}\n{"id": NaN, "text": null}\n{"id": [1], "text": NaN}\n' + JSONL),
        ("t.jsonl", json.dumps([{"text": text} for text in ROWS])),
        ("t.jsonl", "\n".join(map(json.dumps, ROWS))),
        ("t.csv", CSV),
        ("t.csv", "\ufeff" + CSV.replace("\n", "\r").replace("id,text", "ID, Text ")),
        ("t.csv", "My export,\nMade on 1 May, 2020\n\n" + CSV + ",\n\n"),
        ("t.csv", "\n" * 12 + CSV.replace("\n1,", "\nid,text\n1,")),
        ("t.csv", 'sep=;\nid;text\n0;"Кошка спит, ""дома"".\nThe cat sleeps."\n1;"A dog; a cat"\n'),
        ("t.csv", 'text\nКошка спит, "дома".\nThe cat sleeps.\nA dog; a cat\n'),
        ("t.csv", pd.DataFrame({"text": ROWS}).to_csv(index=False)),
        ("t.csv", pd.DataFrame({"text": ROWS}).to_csv(quoting=csv.QUOTE_ALL)),
        ("t.tsv", pd.DataFrame({"text": ROWS}).to_csv(sep="\t")),
        ("t.tsv", 'text\tid\nКошка спит, "дома".\t1\nThe cat sleeps.\t2\nA dog; a cat\t3'),
        ("t.parquet", parquet()),
        ("t.parquet.gz", gzip.compress(parquet())),
        ("t.parquet", parquet(pa.table({"TEXT": pa.array(ROWS).dictionary_encode()}))),
        ("t.parquet", parquet(pa.table({"text": [row.encode() for row in ROWS]}))),
    ],
    ids=lambda value: value if len(value) < 15 else "",
)
def test_tables_as_people_save_them(saved, name, content):
    assert read(saved(name, content)) == LINES


@pytest.mark.parametrize(
    "rows",
    [
        ['"Hello," he said', "b"],
        ['"It opens', "runs on", 'and closes"'],
        ['"never closed', "b"],
        ['a "b', '"c"'],
    ],
)
def test_a_tsv_may_have_bare_quotes(saved, monkeypatch, rows):
    monkeypatch.setattr(delimited, "SAMPLE", 50)
    rows = ["no quote for longer than the sample"] * 3 + rows
    path = saved("t.tsv", "id\ttext\n" + "".join(f"7\t{row}\n" for row in rows))
    assert read(path, tokenize="whitespace") == [row.split() for row in rows]


def test_a_column_by_name_or_by_number(saved):
    assert read(saved("t.csv", "text,body\nx,a b\n"), text_field="body") == [["a", "b"]]
    assert read(saved("t.csv", '"3","title","a b"\n"1","other","c"\n'), text_field="3") == [["a", "b"], ["c"]]


def test_half_an_emoji_loses_no_row(saved):
    assert read(saved("t.jsonl", r'{"text": "so good\ud83d yes"}')) == [["so", "good", "\ufffd", "yes"]]


@pytest.mark.parametrize("name, row", [("t.jsonl", '{"text": "%s"}'), ("t.csv", 'id,text\n1,"%s"')])
def test_a_long_row_is_read_if_memory_allows(saved, monkeypatch, name, row):
    path, limit = saved(name, row % ("ab " * 500_000)), csv.field_size_limit()
    assert glove_jax.vocab(path).frequencies.tolist() == [500_000]
    monkeypatch.setattr(sources.Budget, "spare", lambda _: 10**7)
    with pytest.raises(GloveError, match="larger --memory"):
        glove_jax.vocab(path)
    assert csv.field_size_limit() == limit


def test_a_parquet_page_must_fit_in_memory(tmp_path, monkeypatch):
    table = pa.table({"text": [f"{k} " + "ab " * 100_000 for k in range(10)]})
    monkeypatch.setattr(sources.Budget, "spare", lambda _: 10**7)
    pq.write_table(table, path := tmp_path / "t.parquet")
    with pytest.raises(GloveError, match="larger --memory, or write it with smaller row groups"):
        glove_jax.vocab(path)
    pq.write_table(table, path, row_group_size=2)
    assert glove_jax.vocab(path).frequencies.tolist() == [1_000_000]


def test_a_column_of_token_lists_is_taken_as_it_is(saved):
    lists = [["New_York", "isn't."], None, ["a"]]
    frame = pd.DataFrame({"text": lists})
    path = saved("t.parquet", parquet(pa.table({"text": lists})))
    jsonl = saved("t.jsonl", frame.to_json(orient="records", lines=True))
    for corpus in frame, frame["text"], path, pd.read_parquet(path), pq.read_table(path), jsonl:
        assert read(corpus) == [lists[0], lists[2]]
    with pytest.raises(GloveError, match="part is token lists"):
        read([jsonl, saved("plain.txt", "a b")])


def test_shards_in_a_folder_or_a_zip_leave_their_side_files_out(tmp_path, saved, capsys):
    files = {
        "README.md": "junk",
        "_SUCCESS": "",
        "dataset_info.json": '{"a": 1}',
        "metadata.csv": "id,text\n1,junk",
        "data/0.parquet": parquet(ARROW[:2]),
        "data/1.jsonl.gz": gzip.compress(JSONL.split("\n")[1].encode()),
        "data/2.parquet": parquet(ARROW[:0]),
        "data/3.csv": "",
    }
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for name, content in files.items():
            archive.write(saved(f"set/{name}", content), name)
    for corpus in "set", "set.zip":
        assert read(tmp_path / corpus) == LINES
        assert "skipping 4 in" in capsys.readouterr().err
    saved("set/urls.txt", "junk")
    with pytest.raises(GloveError, match=r"holds tables .* other files .*urls\.txt"):
        read(tmp_path / "set")


@pytest.mark.parametrize(
    "format, content",
    [
        ("jsonl", JSONL),
        ("csv", CSV),
        ("tsv", pd.DataFrame({"text": ROWS}).to_csv(sep="\t")),
        ("parquet", parquet()),
    ],
    ids=lambda value: value if len(value) < 15 else "",
)
@pytest.mark.parametrize("name", ["wiki_00", "-"])
def test_a_table_under_another_name_needs_its_format(saved, monkeypatch, name, format, content):
    def corpus():
        path = saved("wiki_00", content)
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
        return name if name == "-" else path

    with pytest.raises(GloveError, match=f"--corpus-format {format}"):
        read(corpus())
    assert read(corpus(), corpus_format=format) == LINES


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("t.jsonl", '{"id": 1, "body": "a"}', "no column 'text': it has 'id', 'body'; choose .*--text-field"),
        ("t.csv", "id;body\n1;a", "it has 'id', 'body'"),
        ("t.csv", "kind,body\ntext,a b\n", "it has 'kind', 'body'"),
        ("t.parquet", parquet(pa.table({"body": ["a"]})), "it has 'body'"),
        ("t.csv", "text,text\na,b", "2 columns named 'text'"),
        ("t.csv", "id,text\n1,a\n2,b, and c\n", "line 3: expected 2 fields, not 3"),
        ("t.csv", "id,text\n1,a\nb\n", "line 3: expected 2 fields, not 1"),
        ("t.csv", 'id,text\n1,a\n2,"b\n3,c\n', "line 3: unexpected end of data"),
        ("t.csv", "id,text\n1,\"['a', 'b']\"", "is a list, printed"),
        ("t.jsonl", JSONL[:-5], "line 2 is not JSON"),
        ("t.jsonl", '{"text": "a"}\n{"text": {"en": "b"}}', "row 2: expected text, not {'en'"),
        ("t.jsonl", '{"text": [101, 7]}', "row 1 is not a list of strings"),
        ("t.parquet", parquet()[:-20], "cannot read .* as Parquet"),
        ("t.json", json.dumps([{"text": "a"}] * 3, indent=2), "looks like a table"),
        ("t.txt", "id,review\n" + "1,it was very good\n" * 5, "--corpus-format csv"),
    ],
    ids=lambda value: value if len(value) < 15 else "",
)
def test_a_bad_table_is_refused_with_its_cause(saved, name, content, cause):
    with pytest.raises(GloveError, match=cause):
        read(saved(name, content))


@pytest.mark.parametrize(
    "text",
    [
        "{a, b} is a set\n{c} too",
        '{"a": 1} is JSON,\nand this\nis prose',
        "Pictures, text, sound\nare all media\nof a kind",
        "Well, yes\nNo, it is not so\nOh, but it is so\nFine, if you say so\n",
        "a,b,c\nd,e,f\ng,h,i\nj,k,l",
        "<s> a text </s>",
        "text\nis a word",
    ],
)
def test_prose_that_resembles_a_table_still_counts(saved, text):
    assert read(saved("t.txt", text)) == [glove_jax.tokenize(line) for line in text.splitlines()]


def test_the_format_overrides_the_suffix_and_a_field_needs_a_table(saved):
    assert read(saved("t.csv", "a,b"), corpus_format="text") == [["a", ",", "b"]]
    with pytest.raises(GloveError, match="is read as text: give --corpus-format"):
        read(saved("t.txt", "a b"), text_field="body")


class Dataset:
    """The part of Hugging Face's interface that we use. It lacks all other ways to its rows."""

    column_names = ("audio", "text")

    def select_columns(self, names):
        assert names == ["text"]
        return self

    def with_format(self, format):
        return self

    def iter(self, batch_size):
        return ({"text": [row]} for row in ROWS)


class TransformedDataset:
    column_names = ("before",)
    format = property(lambda _: {"type": "custom"})

    def __iter__(self):
        return ({"text": row} for row in ROWS)


@pytest.mark.parametrize(
    "corpus",
    [
        FRAME,
        FRAME.astype({"text": "string"}).rename(columns=str.upper),
        [FRAME[:1], FRAME[1:]],
        FRAME.to_dict("records"),
        FRAME.to_dict("list"),
        ARROW,
        ARROW.to_reader(1),
        Dataset(),
        TransformedDataset(),
        Texts(FRAME["text"]),
        Texts(ARROW["text"]),
        Texts(np.array(ROWS)),
        Texts(iter(ROWS)),
        Texts("\n".join(ROWS)),
    ],
    ids=lambda corpus: type(corpus).__name__,
)
def test_tables_and_strings_in_python(corpus):
    assert read(corpus) == LINES


@pytest.mark.parametrize("function", [glove_jax.count, glove_jax.train])
@pytest.mark.parametrize(
    "corpus, cause",
    [
        (ROWS, "Texts"),
        (["long text. " * 999], "Texts"),
        (["", "a b"], "Texts"),
        (pd.Series([None, "a b"]), "Texts"),
        (ARROW["text"], "Texts"),
        (FRAME[["other"]], "it has 'other'"),
        ([{"body": "a"}], "it has 'body'"),
        (
            {"train": Dataset(), "test": Dataset()},
            r"splits 'train', 'test': give one, as in dataset\['train'\]",
        ),
        (Texts(FRAME), "a table needs no Texts"),
        (7, "not a int"),
    ],
)
def test_what_is_no_corpus_is_refused_with_its_remedy(function, corpus, cause):
    with pytest.raises(GloveError, match=cause):
        function(corpus)


def test_text_is_read_without_arrow_or_pandas(saved):
    code = "import sys, glove_jax; glove_jax.vocab(sys.argv[1], min_count=1); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, saved("t.txt", "a b")], capture_output=True, text=True)
    assert {"numba", "pyarrow", "pandas"} & set(done.stdout.split()) == {"numba"}
