"""The reproduction of the paper, at its tiny size."""

import json
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import corpora
import jax
import jax.numpy as jnp
import numpy as np
import oracles
import pytest
from test_gradient import assert_close, random_params, sharded, zipfian

import glove_jax
from experiments import harness
from experiments.paper import __main__ as paper
from experiments.paper import figure4_time, objectives, tuning
from experiments.paper.provenance import Sitting
from experiments.paper.report import Section, verdict
from experiments.paper.sizes import TINY
from experiments.paper.swivel import GloveWithZeros
from glove_jax.training import loop
from glove_jax.vectors.stanford import write_params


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


@pytest.fixture
def stanford(tmp_path, monkeypatch, corpus):
    """A stand-in for the C tool. It lists the words backwards, and its biases are ln(1 + X_i) / 4."""
    counts, binaries = glove_jax.count(corpus, window=10), tmp_path / "build"
    binaries.mkdir()
    for program in "vocab_count", "cooccur", "shuffle", "glove":
        (binaries / program).touch(0o755)

    def run(tool, program, *flags, **streams):
        if program == "vocab_count":
            (tool.work / "vocab.txt").write_text("".join(f"{word} 9\n" for word in counts.words[::-1]))
        if program == "glove":
            biases = np.log1p(counts.to_scipy().toarray().sum(1))[::-1] / 4
            vectors = np.random.default_rng(0).normal(size=(2, len(biases), 8))
            write_params(tool.work / "vectors.bin", glove_jax.Params(*vectors, biases, -biases))
        return harness.Usage(100.0, 0)

    monkeypatch.setattr(harness.Stanford, "_run", run)
    return binaries


@pytest.fixture
def quick_to_compile(monkeypatch):
    """Without optimisation, and for the last device, so that other tests do not inherit these programs."""
    monkeypatch.setattr("glove_jax.sharding.placement.available_devices", lambda _: jax.devices()[-1:])
    before = jax.config.values["jax_disable_most_optimizations"]
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", before)


@pytest.mark.gensim
@pytest.mark.usefixtures("quick_to_compile")
def test_an_interrupted_reproduction_trains_no_epoch_twice_and_reports_what_it_measured(
    tmp_path, monkeypatch, command, pairs, stanford
):
    # Each layout is more to compile, and each format more to draw.
    monkeypatch.setitem(paper.SIZES, "tiny", replace(TINY, dims=(8,), windows=(10,), steps=0))
    monkeypatch.setattr("experiments.paper.report.FORMATS", ("png",))
    monkeypatch.setattr("glove_jax.evaluation.ner.tagging.MOST_ITERATIONS", 2)
    epoch, out, command = loop.train_epoch, tmp_path / "out", [*command, "--stanford", str(stanford)]

    def stopping_once(*args):
        if spy.call_count == 15:  # Figure 4 has taken 12
            raise KeyboardInterrupt
        return epoch(*args)

    with mock.patch.object(loop, "train_epoch", side_effect=stopping_once) as spy:
        with pytest.raises(SystemExit, match="run the same command"):
            paper.main(command)
        paper.main([*command, "--only", "untimed"])
    runs = [glove_jax.Run.load(path) for path in (out / "runs").iterdir()]
    runs = [run for run in runs if run.config["settings"]["method"] == "train"]
    assert spy.call_count - 1 == sum(len(run.metrics) for run in runs)

    report = (out / "report.md").read_text()
    assert report.count("\n## ") == len(paper.SCRIPTS) and "nan" not in report
    assert all((out / image).stat().st_size > 5000 for image in re.findall(r"\]\((.+)\)", report))
    assert "draws no verdicts" in report and "Verdicts" not in report
    for fact in glove_jax.__version__, "Size: tiny", "3CosAdd":
        assert fact in report
    assert glove_jax.count(command[0], window=10).fingerprint in report
    svd = glove_jax.evaluate(next((out / "runs").glob("svd-l*")), similarity=pairs, normalize_columns=True)
    assert f"| SVD-L | {100 * svd.similarity[0].spearman:.1f} |" in report
    assert "| Stanford's C tool | 1.000 | 0.250 | 1.000 | 0.250 |" in report
    assert "| Stanford's C tool | 2 | 400 |" in report and "from one sitting" in report

    for recipe, init in ("The paper's recipe", "random"), ("Our recipe", "fitted"):
        seeds = [
            run
            for run in runs
            if re.fullmatch(r"glove_dim=8_epochs=2(_init=random)?(_seed=1)?", run.path.name)
            and run.config["settings"]["init"] == init
        ]
        assert [run.config["start"]["weight_decay"] > 0 for run in seeds] == [init == "fitted"] * 2
        words = (glove_jax.Vectors(run.vocabulary.words, run.params.word) for run in seeds)
        scores = [100 * glove_jax.evaluate(own, similarity=pairs).similarity[0].spearman for own in words]
        assert re.search(rf"\| {recipe} \| W alone \| .* \| {np.mean(scores):.1f} ±", report)

    studied = [run.summary() for run in runs if "sample=" in run.path.name]
    assert {run["objective"] for run in studied} == {"glove", "GloveWithZeros", "softmax", "sgns"}
    assert {(run["init"], run["updates"], run["weight_decay"]) for run in studied} == {("spectral", 24, 0)}

    timing = out / "results" / "timings" / "counting.json"
    kept = json.loads(timing.read_text())
    timing.write_text(json.dumps(kept | {"sitting": ["last week", *kept["sitting"][1:]]}))
    with (
        mock.patch.multiple(
            glove_jax, create=True, train=pytest.fail, baseline=pytest.fail, evaluate=pytest.fail
        ),
        mock.patch.object(harness.Stanford, "_run", pytest.fail),
        mock.patch.object(glove_jax.plots, "save"),
    ):
        paper.main([*command, "--only", "untimed"])
        assert (out / "report.md").read_text() == report
        paper.main([*command, "--only", "timed"])
    assert "timings mix 2 sittings" in (out / "report.md").read_text()


@pytest.mark.gensim
def test_what_is_missing_is_reported_before_any_work(tmp_path, command):
    with pytest.raises(SystemExit, match=r"absent\.conll"):
        paper.main([*command, "--ner", str(tmp_path / "absent.conll")])
    with (
        mock.patch.object(paper, "find_spec", return_value=None),
        pytest.raises(SystemExit, match=r"\[gensim\]"),
    ):
        paper.main(command)
    with pytest.raises(SystemExit, match="lacks vocab_count"):
        paper.main([*command, "--stanford", str(tmp_path)])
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


def test_results_of_other_code_are_mixed_in_only_on_request_and_the_report_says_so(tmp_path, command):
    command += ["--only", "table1_ratios"]
    with mock.patch.object(Sitting, "now", return_value=Sitting("then", "abc", "glove-jax 0.0", "an abacus")):
        paper.main(command)
    with pytest.raises(SystemExit, match=r"has results of glove-jax 0\.0"):
        paper.main(command)
    paper.main([*command, "--mix-versions"])
    report = (tmp_path / "out" / "report.md").read_text()
    assert "mix 2 versions" in report and "glove-jax 0.0; " in report and "an abacus; " in report


def test_an_edit_to_the_package_makes_another_version(tmp_path, monkeypatch):
    monkeypatch.setattr("experiments.paper.provenance.PACKAGE", tmp_path)
    (tmp_path / "loss.py").write_text("1")
    before = Sitting.now()
    assert Sitting.now().source == before.source and "commit" not in before.code
    (tmp_path / "loss.py").write_text("2")
    assert Sitting.now().source != before.source


def test_glove_with_zeros_is_equation_8_and_a_soft_hinge_in_the_empty_cells():
    matrix, params = zipfian(False), random_params()
    matrix[3], matrix[:, 5] = 0, 0  # a word that has no cells on one side is left out there
    empty = (matrix == 0) & np.outer(matrix.any(1), matrix.any(0))

    def dense(params):
        hinges = jnp.log(1 + jnp.exp(oracles.predictions(params)))
        return oracles.glove(params, matrix, 3.0, 0.75, "log") / 2 + 0.4 * 3**-0.75 * jnp.sum(empty * hinges)

    value, (grads,) = oracles.in_float64(dense, params)
    assert_close(sharded(matrix).gradient(params, GloveWithZeros(3.0, zero_weight=0.4)), (value, grads))


@pytest.mark.parametrize(
    "a, b, said",
    [
        ([0.1, 0.2], [0.3, 0.4], "B beats A by 20.0 points"),
        ([0.3, 0.4], [0.1, 0.2], "A beats B by 20.0 points"),
        ([0.1, 0.1, 0.1, 0.31], [0.3, 0.4, 0.4, 0.4], "within the seeds' spread"),  # they overlap
        ([0.1, 0.2], [0.21, 0.31], "within the seeds' spread"),  # apart, by less than they vary
        ([0.1], [0.8, 0.9], "within the seeds' spread"),  # one seed could be anywhere
        ([None, None], [0.3, 0.4], "not covered"),
    ],
)
def test_a_verdict_needs_a_difference_beyond_the_seeds_spread(tmp_path, a, b, said):
    section = Section("Title", [], verdicts=[verdict("RW", {"A": a, "B": b})])
    assert said in section.write(tmp_path, with_verdicts=True)
    assert said not in section.write(tmp_path, with_verdicts=False)


@pytest.mark.parametrize(
    "zeros, rival, said",
    [
        (0.25, 0.4, "leads GloVe by 20.0 points. The zero cells add 5.0, which closes 25%"),
        (0.15, 0.4, "widen that gap by 5.0"),
        (0.205, 0.4, "within the seeds' spread"),
        (0.3, 0.205, "no gap to close"),
        (0.3, 0.1, "no gap to close"),
    ],
)
def test_the_share_of_a_gap_that_closes(zeros, rival, said):
    means = {objectives.GLOVE: 0.2, objectives.ZEROS: zeros, "SGNS": rival}
    assert said in objectives.gap_closed("RW", "SGNS", {k: [v - 0.01, v + 0.01] for k, v in means.items()})


def test_a_method_is_judged_by_its_last_point_within_its_rivals_time():
    def point(seconds, score):
        return [{"seconds": seconds, "analogies": score + e, "similarity": None} for e in (-0.01, 0.01)]

    curves = {method: [point(30, 0.3)] for method in figure4_time.LABELS}
    curves |= {"glove": [point(10, 0.1), point(20, 0.2), point(40, 0.9)], "skip-gram": [point(5, 0.3)]}
    verdicts = figure4_time.at_equal_time(curves)[1]
    assert "- analogies: gensim's CBOW (30 s) beats GloVe (20 s) by 10.0 points." in verdicts
    assert "- GloVe finishes no epoch in the time of gensim's Skip-Gram (5 s)." in verdicts


@pytest.mark.parametrize(
    "best, chosen, tried", [(4, 4, [0.5, 1, 2, 4, 8]), (0.01, 0.125, [0.125, 0.25, 0.5, 1, 2])]
)
def test_tuning_climbs_until_both_neighbours_are_worse_or_its_steps_run_out(best, chosen, tried):
    lab = SimpleNamespace(size=replace(TINY, steps=3))
    with mock.patch.object(tuning, "score", lambda _, __, settings: -abs(np.log(settings["rate"] / best))):
        settings, scores = tuning.climb(lab, "glove", {"rate": 1, "dim": 8}, "rate", 1, 2)
    assert settings == {"rate": chosen, "dim": 8} and list(scores) == tried


def test_the_citation_names_this_version():
    assert (
        f"\nversion: {glove_jax.__version__}\n" in (Path(__file__).parent.parent / "CITATION.cff").read_text()
    )
