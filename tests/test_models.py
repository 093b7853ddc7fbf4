"""Users' models and optimisers, and the penalty and updates that they train under."""

import csv
from unittest import mock

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import oracles
import pytest
from test_gradient import counts_of, zipfian
from test_large_training import streaming
from test_training import train

import glove_jax
from experiments import planted
from glove_jax import GloveError, Params
from glove_jax.model import constants


@pytest.fixture(scope="module")
def shuffled():
    """Its vocabulary's order is not that of its totals, and does not split evenly among the devices."""
    return counts_of(zipfian(False, words=101))


class LowRank(nn.Module):
    words: int
    rank: int = 2
    scale: float = 1.0

    @nn.compact
    def __call__(self):
        small = nn.initializers.normal(0.3)
        basis = self.scale * self.param("basis", small, (self.rank, 5))
        word, context = (self.param(name, small, (self.words, self.rank)) @ basis for name in ("w", "c"))
        return Params(
            word, context, *(self.param(name, small, (self.words,)) for name in ("a_bias", "b_bias"))
        )


class FrozenContexts(nn.Module):
    @nn.compact
    def __call__(self, init):
        return init._replace(word=self.param("word", lambda _: init.word))


def test_a_model_with_its_own_init_learns_resumes_and_is_known_by_what_it_computes(tmp_path, shuffled):
    options = {"model": LowRank(101), "dim": None, "x_max": 3}
    whole = train(shuffled, **options)
    train(shuffled, out=tmp_path, epochs=2, **options)
    resumed = train(shuffled, out=tmp_path, **options)
    np.testing.assert_array_equal(resumed.vectors.matrix, whole.vectors.matrix)
    assert whole.params.word.shape == (101, 5) and np.linalg.matrix_rank(whole.params.word, 1e-5) == 2
    assert whole.metrics[-1]["loss"] < 0.8 * whole.config["start"]["loss"]
    assert resumed.config["settings"]["model"] == "LowRank(words=101, rank=2, scale=1.0)"
    with pytest.raises(GloveError, match=r"scale=1.0\) \(now LowRank"):
        train(shuffled, out=tmp_path, **options | {"model": LowRank(101, scale=2.0)})


def test_what_a_model_returns_of_its_init_stays_frozen_across_a_resume(tmp_path, shuffled):
    first = train(shuffled, epochs=0).params
    train(shuffled, model=FrozenContexts(), out=tmp_path, epochs=2)
    params = train(shuffled, model=FrozenContexts(), out=tmp_path).params
    np.testing.assert_array_equal(params.context, first.context)
    assert np.abs(params.word - first.word).max() > 0.01


def test_tied_from_the_command_line_and_as_an_axis(tmp_path, cli, corpus):
    flags = "--dim", 8, "--epochs", 2, "--devices", 2, "--window", 4, "--out", tmp_path
    assert cli("sweep", corpus, *flags, "--tied", "no,yes").status == 0
    plain, tied = (glove_jax.Run.load(path).params for path in sorted(tmp_path.glob("window=4_dim=8*")))
    assert (tied.word == tied.context).all() and (plain.word != plain.context).any()


class Returning(nn.Module):
    make: object

    @nn.compact
    def __call__(self, init):
        return self.make(self, init._replace(word=self.param("word", lambda _: init.word)))


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"model": LowRank}, "an instance of a flax.linen.Module"),
        ({"model": LowRank(100), "dim": 5}, r"must return float32\[101, 5\]"),
        ({"model": LowRank(101), "dim": 5, "init": "fitted"}, "cannot reach this model"),
        ({"model": FrozenContexts(), "tied": True}, "either it or model"),
        ({"model": Returning(lambda self, p: p.word)}, "must return glove_jax.Params"),
        ({"model": Returning(lambda self, p: p._replace(word=nn.Dropout(0.5)(p.word, False)))}, "no dropout"),
        (
            {
                "optimizer": optax.GradientTransformationExtraArgs(
                    lambda p: (), lambda g, s, p, *, hessian, **_: (g, s)
                )
            },
            "cannot run this optimizer.*'hessian'",
        ),
    ],
)
def test_what_cannot_be_supported_is_refused_by_name(shuffled, options, cause):
    with pytest.raises(GloveError, match=cause):
        train(shuffled, **options)


def freezing(ids):
    moving = np.isin(np.arange(101), ids, invert=True)[:, None]
    return optax.chain(optax.adam(0.01), optax.stateless(lambda g, _: g._replace(word=g.word * moving)))


def test_an_optimizer_freezes_words_by_their_ids_and_a_resume_knows_which(tmp_path, shuffled):
    first = train(shuffled, epochs=0).params
    run = train(shuffled, optimizer=freezing([0, 7, 100]), devices=8, out=tmp_path)
    assert np.flatnonzero((run.params.word == first.word).all(1)).tolist() == [0, 7, 100]
    assert run.summary()["optimizer"] == "custom: ScaleByAdam"
    with pytest.raises(GloveError, match="different optimizer"):
        train(shuffled, optimizer=freezing([0, 8, 100]), out=tmp_path)


@pytest.mark.parametrize(
    "optimizer, before, after",
    [
        (lambda x: optax.sgd(optax.piecewise_constant_schedule(0.01, {1000: x})), 0.1, 0.5),
        (lambda x: optax.chain(optax.clip_by_global_norm(x), optax.adam(0.01)), 100.0, 1000.0),
        (lambda x: optax.adam(0.01, eps=x), 1e-8, 1e-6),
    ],
)
def test_an_edit_that_shows_only_late_or_at_extreme_gradients_is_noticed(
    tmp_path, shuffled, optimizer, before, after
):
    train(shuffled, optimizer=optimizer(before), out=tmp_path, epochs=0)
    with pytest.raises(GloveError, match="different optimizer"):
        train(shuffled, optimizer=optimizer(after), out=tmp_path)


def test_lbfgs_takes_the_steps_that_it_takes_on_the_dense_loss_with_weight_decay(shuffled):
    options = {"updates": 1, "x_max": 3, "weight_decay": 0.7}
    params, matrix = train(shuffled, epochs=0, **options).params, shuffled.to_scipy().toarray()
    run, optimizer = train(shuffled, optimizer=optax.lbfgs(), epochs=3, **options), optax.lbfgs()

    def dense(p):
        return (
            oracles.glove(p, matrix, 3, 0.75, "log") + 0.7 * (jnp.sum(p.word**2) + jnp.sum(p.context**2))
        ) / 2

    def step(carry, _):
        params, state = carry
        value, grad = jax.value_and_grad(dense)(params)
        changes, state = optimizer.update(grad, state, params, value=value, grad=grad, value_fn=dense)
        return (optax.apply_updates(params, changes), state), None

    (expected, _), _ = jax.lax.scan(step, (params, optimizer.init(params)), length=3)
    assert np.abs(expected.word - params.word).max() > 0.01
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-4), run.params, expected)
    with streaming(), pytest.raises(GloveError, match="value_fn cannot train on streamed counts"):
        train(shuffled, optimizer=optax.lbfgs(), **options)


def test_reduce_on_plateau_is_given_the_loss(shuffled):
    never_better = optax.contrib.reduce_on_plateau(factor=1e-9, patience=1, rtol=0.99)
    run = train(shuffled, optimizer=optax.chain(optax.sgd(0.01), never_better), updates=1, epochs=5)
    first, *_, before_last, last = (record["loss"] for record in run.metrics)
    assert first > 1.001 * last and before_last == pytest.approx(last, rel=1e-6)


def test_a_sweep_takes_parts_by_name_and_keeps_the_names_as_text(tmp_path, shuffled):
    optimizers = {"=../adam": optax.adam(0.01), "adagrad": None}
    options = {"learning_rate": [0.01, 0.1], "dim": 8, "epochs": 1, "devices": 2, "out": tmp_path / "grid"}
    result = glove_jax.sweep(shuffled, objective={"plain": "glove"}, optimizer=optimizers, **options)
    with (tmp_path / "grid" / "results.csv").open() as file:
        rows = [(row["objective"], row["optimizer"], row["learning_rate"]) for row in csv.DictReader(file)]
    assert rows == [("plain", "'=../adam", ""), ("plain", "adagrad", "0.01"), ("plain", "adagrad", "0.1")]
    assert {run.path.parent for run in result.runs.values()} == {tmp_path / "grid"}
    alone = train(shuffled, optimizer=optax.adam(0.01), epochs=1)
    np.testing.assert_array_equal(next(iter(result.runs.values())).vectors.matrix, alone.vectors.matrix)


@pytest.mark.parametrize("updates", [5, 48])
def test_an_epoch_has_the_updates_asked_for_and_visits_each_cell_once(shuffled, updates):
    counting = optax.stateless(
        lambda grads, _: Params(0 * grads.word, 0 * grads.context, 1e-6 + 0 * grads[2], 0 * grads[3])
    )
    first = train(shuffled, init="random", epochs=0).params
    run = train(shuffled, init="random", epochs=1, updates=updates, optimizer=counting)
    assert np.mean(run.params.word_bias - first.word_bias) == pytest.approx(updates * 1e-6, rel=0.01)
    cost = oracles.glove(first, shuffled.to_scipy().toarray(), 100, 0.75, "log") / 2
    assert run.metrics[0]["loss"] * shuffled.cells == pytest.approx(float(cost), rel=1e-3)


def test_the_default_learns_from_noisy_data_where_equation_8_alone_overfits():
    data = planted.baskets(3000, 12, 8, 60, 0.45)
    counts = glove_jax.count(data.documents)
    with mock.patch.object(constants, "CORNER", 100):  # so that the init alone does not solve it
        before, after, plain = (
            data.score(glove_jax.train(counts, devices=2, **options).vectors)
            for options in ({"epochs": 0}, {}, {"weight_decay": 0})
        )
    assert after > 0.8 and after > max(before, plain) + 0.2
