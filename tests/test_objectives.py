"""Users' objectives, and what the trainer derives from them."""

import inspect
import subprocess
import sys
from dataclasses import fields

import jax
import jax.numpy as jnp
import numpy as np
import optax
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_training import train

import glove_jax
from glove_jax import GloveError, Objective
from glove_jax.model import constants, probes
from glove_jax.model.objective import Cell, slopes
from glove_jax.model.objectives import Glove, SkipGram, Softmax, built_in_fields
from glove_jax.model.quadratic import Parabola
from glove_jax.runs.comparison import changes
from glove_jax.training.settings import Execution, TrainSettings

SMALL = {"dim": 8, "epochs": 2, "devices": 2}


jitted_slopes = jax.jit(slopes)


class Huber(Objective):
    delta: float = 1.0
    shift: float = 0.0

    def __call__(self, prediction, cell):
        error = prediction - jnp.log(cell.count) - self.shift
        return glove_jax.weight(cell.count) * optax.huber_loss(error, delta=self.delta)


def test_a_sweep_over_a_users_field_compiles_once_and_records_what_ran(tmp_path, counts, compilations):
    result = glove_jax.sweep(counts, objective=Huber(), delta=[0.5, 2], parallel=1, out=tmp_path, **SMALL)
    assert compilations() == 1
    assert list(result.runs) == [f"objective=Huber_dim=8_delta={d}_shift=0" for d in (0.5, 2)]
    assert [(row["objective"], row["delta"], row["x_max"]) for row in result.rows] == [
        ("Huber", 0.5, None),
        ("Huber", 2, None),
    ]
    narrow, wide = result.runs.values()
    assert narrow.config["settings"]["delta"] == 0.5 and narrow.config["constants"]["bias_rate"] == 0.05
    np.testing.assert_array_equal(
        narrow.vectors.matrix, train(counts, objective=Huber(0.5), epochs=2).vectors.matrix
    )
    assert np.abs(narrow.vectors.matrix - wide.vectors.matrix).max() > 0.01
    assert "--init random" in str(result)


def test_a_built_in_instance_is_its_name_and_options(counts):
    by_instance = train(counts, objective=SkipGram(10.0))
    np.testing.assert_array_equal(
        by_instance.params.word, train(counts, objective="sgns", negatives=10).params.word
    )
    assert by_instance.config["settings"]["objective"] == "sgns"


class Deaf(Glove):
    def __call__(self, prediction, cell):
        return (prediction - jnp.log(cell.count)) ** 2


class Weighted(Objective):
    weight: object = jnp.sqrt

    def __call__(self, prediction, cell):
        return self.weight(cell.count) * prediction**2


class Clashing(Huber):
    window: float = 1.0


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"objective": lambda s, cell: s**2, "x_max": [10, 100]}, "x_max .* never reads it"),
        ({"objective": Deaf(), "x_max": [10, 100]}, "x_max .* never reads it"),
        ({"objective": Huber(), "alpha": [0.5, 1]}, "alpha .* never reads it"),
        ({"objective": Huber(), "detla": [1, 2]}, "did you mean 'delta'"),
        ({"objective": Huber(), "delta": ["wide"]}, "must be a number"),
        ({"objective": Huber}, r"an instance, such as Huber\(\)"),
        ({"objective": [Huber(1), Huber(2)]}, "pass a dict"),
        ({"objective": Weighted(), "weight": [lambda x: x, lambda x: x**2]}, "both called <lambda>"),
        ({"objective": Clashing()}, "'window', a name that is taken"),
        ({"optimizer": [optax.sgd(1), optax.sgd(2)]}, "pass a dict"),
    ],
)
def test_a_sweep_that_would_mislead_is_refused(counts, options, cause):
    with pytest.raises(GloveError, match=cause):
        glove_jax.sweep(counts, **SMALL | options)


def test_a_subclass_may_check_its_fields_but_has_no_init_of_its_own():
    class Checked(Huber):
        def __post_init__(self):
            assert self.delta > 0

    assert jax.tree.leaves(Checked(2)) == [2.0, 0.0]
    with pytest.raises(AssertionError):
        Checked(-2)
    with pytest.raises(GloveError, match="must declare fields"):
        type("Plain", (Huber,), {"__init__": lambda self: None})


def test_x_max_cannot_reach_a_function_through_its_init(counts, capsys):
    def squares(prediction, cell):
        return glove_jax.weight(cell.count, x_max=10) * (prediction - jnp.log(cell.count)) ** 2 / 2

    own = train(counts, objective=squares, x_max=1000)
    assert "x_max=1000 has no effect" in capsys.readouterr().err
    np.testing.assert_allclose(own.vectors.matrix, train(counts, x_max=10).vectors.matrix, atol=1e-4)


def test_the_random_init_is_the_papers_for_every_objective(counts):
    options = {}, {"x_max": 1, "alpha": 0.1}, {"objective": Huber()}, {"objective": "softmax", "sample": 0}
    first, *others = (train(counts, init="random", epochs=0, **own) for own in options)
    for array in first.params:
        assert 0.9 < np.abs(array).max() / (0.5 / 8) <= 1
    for other in others:
        np.testing.assert_array_equal(other.params[:2], first.params[:2])
        chosen = other.config["start"] | other.summary()
        assert (chosen["accumulator"], chosen["weight_decay"], chosen["learning_rate"]) == pytest.approx(
            (392, 0, 2.8 / 8**0.5)
        )


@given(delta=st.floats(0.5, 5), shift=st.floats(-25, 25))
def test_the_parabola_of_a_loss_has_its_minimum(delta, shift):
    cell = Cell(*[jnp.array([0.1, 1.0, 5e3])] * 4)
    at_target = jitted_slopes(Parabola(Huber(2 * delta, shift)), jnp.log(cell.count) + shift, cell)
    further = jitted_slopes(Parabola(Huber(2 * delta, shift)), jnp.log(cell.count) + shift + 10, cell)
    np.testing.assert_allclose(at_target / glove_jax.weight(cell.count), 0, atol=1e-4)
    np.testing.assert_allclose(further, 10 * glove_jax.weight(cell.count), rtol=1e-4)


def test_a_loss_with_no_minimum_in_a_cell_starts_at_random_and_learns(counts):
    class Logistic(Objective):
        def __call__(self, prediction, cell):
            return cell.count * jax.nn.softplus(-prediction)

        def all_cells(self, prediction, cell):
            return cell.word_total * cell.context_total / cell.total * jax.nn.softplus(prediction)

    run, matrix = train(counts, objective=Logistic(), epochs=25), counts.to_scipy().toarray()
    after = oracles.negative_sampling(oracles.predictions(run.params), matrix, 1, 1)
    assert run.summary()["init"] == "random" and after < 0.9 * oracles.negative_sampling(
        0 * matrix, matrix, 1, 1
    )


def test_an_edit_to_the_built_in_loss_is_refused_on_a_resume_and_is_what_a_new_run_trains(
    tmp_path, monkeypatch, counts
):
    before = train(counts, out=tmp_path)
    monkeypatch.setattr("glove_jax.model.loss.weight", lambda count, x_max, alpha: count / (count + x_max))
    for epochs in 4, 6:
        with pytest.raises(GloveError, match="different objective"):
            train(counts, out=tmp_path, epochs=epochs)
    edited, matrix = train(counts, learning_rate=0, epochs=1), counts.to_scipy().toarray()
    errors = np.asarray(oracles.predictions(edited.params)) - np.log(np.where(matrix > 0, matrix, 1))
    assert edited.metrics[0]["loss"] == pytest.approx(
        (matrix / (matrix + 100) * errors**2).sum() / 2 / counts.cells, 1e-4
    )
    monkeypatch.undo()
    monkeypatch.setattr(constants, "BIAS_RATE", 1.0)
    with pytest.raises(GloveError, match=r"bias_rate 0.05 \(now 1.0\)"):
        train(counts, out=tmp_path)
    np.testing.assert_array_equal(glove_jax.load(tmp_path).matrix, before.vectors.matrix)


def test_probes_see_what_a_loss_computes_and_not_how():
    class Rewritten(Objective):  # another trace, and other rounding, as another JAX would give
        def __call__(self, prediction, cell):
            return (
                jnp.minimum(cell.count / 100, 1) ** 0.75
                * jnp.square(jnp.log2(cell.count) * np.log(2) - prediction)
                / 2
            )

    def differ(a, b):
        configs = (
            {"settings": {}, "fingerprints": {}, "probes": {"objective": probes.of_objective(o)}}
            for o in (a, b)
        )
        return changes(*configs)

    assert not differ(Glove(), Rewritten())
    for a, b in [(Glove(), Glove(x_max=101)), (Huber(1), Huber(1.1)), (SkipGram(), SkipGram(smoothing=0.7))]:
        assert differ(a, b) == "different objective"
    assert differ(SkipGram(), Softmax())


def test_one_new_file_is_an_objective_with_flags(tmp_path, corpus):
    (tmp_path / "flat.py").write_text(
        "from glove_jax import Objective\n"
        "from glove_jax._support.options import option\n"
        "class Flat(Objective, name='flat'):\n"
        "    level: float = option(1.0, float, 'the target')\n"
        "    def __call__(self, prediction, cell): return (prediction - self.level) ** 2\n"
    )
    program = f"""
import pkgutil, sys
listing = pkgutil.iter_modules
def with_one_more(path):  # as if the file were in the package
    path.append({str(tmp_path)!r})
    return listing(path)
pkgutil.iter_modules = lambda path=None: with_one_more(path) if "objectives" in str(path) else listing(path)
from glove_jax.cli.main import main
sys.exit(main(sys.argv[1:]))
"""
    flags = "--objective", "flat", "--level", "3", "--dim", "2", "--epochs", "0", "--devices", "1"
    subprocess.run(
        [sys.executable, "-c", program, "train", corpus, *flags, "--out", tmp_path / "run"], check=True
    )
    predictions = oracles.predictions(glove_jax.Run.load(tmp_path / "run").params)
    assert np.median(predictions) == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize("function", [glove_jax.train, glove_jax.sweep])
def test_the_signatures_have_every_option_with_its_default(function):
    defaults = {name: parameter.default for name, parameter in inspect.signature(function).parameters.items()}
    declared = {field.name: field.default for group in (TrainSettings, Execution) for field in fields(group)}
    assert declared.items() <= defaults.items() and {"x_max", "alpha"} <= set(built_in_fields()) & set(
        defaults
    )
