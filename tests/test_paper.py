"""The reproduction of the paper, at its tiny size."""

import re
from unittest import mock

import corpora
import pytest

import glove_jax
from experiments.paper import __main__ as paper
from glove_jax.training import loop


@pytest.fixture
def command(tmp_path, corpus, pairs):
    questions = [f"a{k} a{k + 1} b{k} b{k + 1}\n" for k in range(30)]
    (tmp_path / "questions.txt").write_text(
        "".join([": topics\n", *questions[::2], ": gram\n", *questions[1::2]])
    )
    tagged = [[(word, "B-A" if word[0] == "a" else "O") for word in line] for line in corpora.topical(60)]
    (tmp_path / "tagged.conll").write_text(corpora.as_conll(tagged))
    flags = {"--out": tmp_path / "out", "--size": "tiny", "--ner": tmp_path / "tagged.conll"}
    flags |= dict.fromkeys(["--analogies", "--tuning-analogies"], tmp_path / "questions.txt")
    flags |= dict.fromkeys(["--similarity", "--tuning-similarity"], pairs)
    return list(map(str, [corpus, "--probes", "a0", "b0", "a1", "b1", *sum(flags.items(), ())]))


@pytest.mark.gensim
def test_an_interrupted_reproduction_trains_no_epoch_twice_and_reports_what_it_measured(
    tmp_path, command, pairs
):
    epoch, out = loop.train_epoch, tmp_path / "out"

    def stopping_once(*args):
        if spy.call_count == 5:
            raise KeyboardInterrupt
        return epoch(*args)

    with mock.patch.object(loop, "train_epoch", side_effect=stopping_once) as spy:
        with pytest.raises(SystemExit, match="run the same command"):
            paper.main(command)
        paper.main(command)
    runs = [glove_jax.Run.load(path) for path in (out / "runs").iterdir()]
    assert spy.call_count - 1 == sum(
        len(run.metrics) for run in runs if run.config["settings"]["method"] == "train"
    )

    report = (out / "report.md").read_text()
    assert report.count("\n## ") == len(paper.SCRIPTS) and "nan" not in report
    assert all((out / image).stat().st_size > 5000 for image in re.findall(r"\]\((.+)\)", report))
    svd = glove_jax.evaluate(next((out / "runs").glob("svd-l*")), similarity=pairs, normalize_columns=True)
    assert f"| SVD-L | {100 * svd.similarity[0].spearman:.1f} |" in report

    with mock.patch.multiple(
        glove_jax, create=True, train=pytest.fail, baseline=pytest.fail, evaluate=pytest.fail
    ):
        paper.main(command)
    assert (out / "report.md").read_text() == report


@pytest.mark.gensim
def test_what_is_missing_is_reported_before_any_work(tmp_path, command):
    with pytest.raises(SystemExit, match=r"absent\.conll"):
        paper.main([*command, "--ner", str(tmp_path / "absent.conll")])
    with (
        mock.patch.object(paper, "find_spec", return_value=None),
        pytest.raises(SystemExit, match=r"\[gensim\]"),
    ):
        paper.main(command)
    assert not (tmp_path / "out").exists()
    (tmp_path / "questions.txt").write_text("man king woman queen\n")
    with pytest.raises(SystemExit, match="covers nothing in questions"):
        paper.main(command)


@pytest.mark.gensim
def test_a_folder_is_not_continued_with_other_inputs(tmp_path, command):
    paper.main([*command, "--only", "table1_ratios"])
    with (tmp_path / "questions.txt").open("r+") as file:
        original = file.read()
        file.write("a1 a2 b1 b2\n")
    with pytest.raises(SystemExit, match="another benchmark"):
        paper.main(command)
    (tmp_path / "questions.txt").write_text(original)
    (tmp_path / "other.txt").write_text("a0 b0 a1 b1 " * 9)
    with pytest.raises(SystemExit, match="another corpus"):
        paper.main([str(tmp_path / "other.txt"), *command[1:]])
