"""The tiled, sharded loss against dense textbook versions."""

import jax
import jax.numpy as jnp
import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glove_jax
from glove_jax import Counts, Params
from glove_jax._support.budget import Budget
from glove_jax.model import constants
from glove_jax.model.models import PLAIN
from glove_jax.model.objective import Function
from glove_jax.model.objectives import Glove, IvLBL, SkipGram, Softmax
from glove_jax.model.penalty import Penalty
from glove_jax.sharding import noise, tiling
from glove_jax.sharding.counts import ShardedCounts
from glove_jax.sharding.layout import Batching
from glove_jax.sharding.mesh import mesh_of
from glove_jax.training import update
from glove_jax.training.recipe import Recipe
from glove_jax.training.settings import TrainSettings
from glove_jax.training.state import first_state, params_of

WORDS = 90


def zipfian(symmetric, seed=0, words=WORDS):
    """Crowded in a corner, but only once its words are ranked."""
    rng = np.random.default_rng(seed)
    rate = 1 / np.arange(1, words + 1) ** 0.9
    matrix = rng.poisson(60 * np.outer(rate, rate) + 0.05) * rng.uniform(0.2, 1, (words, words))
    order = rng.permutation(words)
    return (matrix + matrix.T if symmetric else matrix)[order][:, order]


def counts_of(matrix):
    return Counts.from_scipy(matrix, [f"w{k}" for k in range(len(matrix))])


def lay_out(counts, batching, **options):
    tiled = tiling.Tiling(counts, constants.FEWEST_MINIBATCHES, batching, Budget(), **options)
    return tiled.layout, *tiled.in_memory()


def sharded(matrix, devices=2, batch=1):
    counts = counts_of(matrix)
    laid_out = lay_out(counts, Batching(devices, batch, 4 * batch, batch), edge=8, density=0.25)
    assert all(kind.counts.any() for kind in laid_out[1:])
    return ShardedCounts(mesh_of(jax.devices()[:devices]), counts.vocabulary, *laid_out)


def random_params(dim=5, words=WORDS):
    rng = np.random.default_rng(1)
    shapes = (words, dim), (words, dim), (words,), (words,)
    return Params(*(rng.normal(0, dim**-0.5, shape).astype(np.float32) for shape in shapes))


def assert_close(actual, expected):
    for a, b in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(a, b, atol=2e-5 * np.abs(b).max(), rtol=0)


@pytest.mark.parametrize("alpha", [0.0, 0.75, 1.0])
@pytest.mark.parametrize("target", ["log", "log1p"])
@pytest.mark.parametrize("symmetric", [True, False])
def test_glove(symmetric, target, alpha):
    matrix, params = zipfian(symmetric), random_params()
    value, (grads,) = oracles.in_float64(lambda p: oracles.glove(p, matrix, 3.0, alpha, target) / 2, params)
    assert_close(sharded(matrix).gradient(params, Glove(3.0, alpha, target)), (value, grads))


@pytest.mark.parametrize("devices, batch, dim", [(1, 1, 90), (3, 4, 5), (8, 1, 5)])
def test_any_mesh_batch_or_width_and_any_deal(devices, batch, dim):
    matrix, params = zipfian(False), random_params(dim)
    value, (grads,) = oracles.in_float64(lambda p: oracles.glove(p, matrix, 3.0, 0.75, "log") / 2, params)
    ranked = sharded(matrix, devices, batch)
    for counts in ranked, ranked.in_vocabulary_order():
        assert_close(counts.gradient(params, Glove(3.0), np.random.default_rng(devices)), (value, grads))


def test_a_users_function_sees_words_and_contexts_in_their_true_roles():
    matrix, params = zipfian(False), random_params()
    totals = np.outer(matrix.sum(1), np.sqrt(matrix.sum(0)))
    objective = Function(lambda s, cell: cell.count * cell.word_total * cell.context_total**0.5 * s**2)
    value, (grads,) = oracles.in_float64(
        lambda p: jnp.sum(matrix * totals * oracles.predictions(p) ** 2), params
    )
    assert_close(sharded(matrix).gradient(params, objective), (value, grads))


@pytest.mark.parametrize("symmetric", [True, False])
def test_skip_gram(symmetric):
    matrix, (word, context, *_), zero = zipfian(symmetric), random_params(), np.zeros(WORDS, np.float32)
    value, grads = oracles.in_float64(
        lambda w, c: oracles.negative_sampling(w @ c.T, matrix, 3, 0.75), word, context
    )
    found = sharded(matrix).gradient(Params(word, context, zero, zero), SkipGram(3.0, 0.75))
    assert_close((found[0], found[1][:2]), (value, grads))


@pytest.mark.parametrize("symmetric", [True, False])
def test_ivlbl(symmetric):
    matrix, (word, context, _, logit_bias), zero = (
        zipfian(symmetric),
        random_params(),
        np.zeros(WORDS, np.float32),
    )
    bias = logit_bias + np.log(3 * matrix.sum(0) / matrix.sum())
    value, grads = oracles.in_float64(
        lambda *p: oracles.noise_contrastive(*p, matrix, 3, 1), word, context, bias
    )
    found = sharded(matrix, batch=3).gradient(Params(word, context, zero, logit_bias), IvLBL(3.0, 1.0))
    assert_close((found[0], (*found[1][:2], found[1].context_bias)), (value, grads))


@pytest.mark.parametrize("symmetric", [True, False])
def test_softmax_is_the_cross_entropy_at_the_true_normaliser_and_above_it_elsewhere(symmetric):
    matrix, (word, context, *_) = zipfian(symmetric), random_params()
    expected = oracles.in_float64(lambda w, c: oracles.cross_entropy(w, c, matrix), word, context)
    biases = -np.log(np.float32([np.exp(word @ context.T).sum(1), matrix.sum(0) / matrix.sum()]))
    counts, objective = sharded(matrix), Softmax()
    value, grads = counts.gradient(Params(word, context, *biases), objective)
    assert_close((value, grads[:2]), expected)
    assert np.abs(grads.word_bias / matrix.sum(1)).max() < 1e-4
    for error in -0.2, 0.2:
        assert (
            counts.gradient(Params(word, context, biases[0] + error, biases[1]), objective)[0] > 1.002 * value
        )


def test_a_users_sum_over_all_cells_sees_totals_and_weights_in_their_true_roles():
    class Everywhere(glove_jax.Objective):
        def __call__(self, prediction, cell):
            return 0 * prediction

        def all_cells(self, prediction, cell):
            return cell.word_total * cell.context_total**0.5 / cell.total * prediction**2

        def all_cells_weights(self, totals):
            return np.stack([1 / (1 + totals[0]), np.log1p(totals[1])])

    matrix, params = zipfian(False), random_params()
    rows, columns = matrix.sum(1), matrix.sum(0)
    weights = np.outer(rows / (1 + rows), np.sqrt(columns) * np.log1p(columns)) / matrix.sum()
    value, (grads,) = oracles.in_float64(lambda p: jnp.sum(weights * oracles.predictions(p) ** 2), params)
    assert_close(sharded(matrix).gradient(params, Everywhere()), (value, grads))


def test_sampled_noise_is_unbiased():
    counts, params, objective = sharded(zipfian(False)), random_params(), SkipGram()
    exact = np.stack(counts.gradient(params, objective)[1][:2])
    rng = np.random.default_rng(0)
    errors = [np.stack(counts.gradient(params, objective, rng)[1][:2]) - exact for _ in range(100)]
    assert 0 < np.linalg.norm(np.mean(errors, 0)) < 0.15 * np.linalg.norm(errors[0])  # 1 / sqrt(100), roughly


def test_sampled_noise_does_not_depend_on_the_devices_or_batches():
    one, other = (
        sharded(zipfian(False), *shape).gradient(random_params(), SkipGram(), np.random.default_rng(0))
        for shape in [(2, 1), (5, 2)]
    )
    assert_close(one, other)


@pytest.mark.parametrize("most_blocks", [3, 4096])
def test_noise_finds_words_that_a_sum_in_float32_would_lose(monkeypatch, most_blocks):
    monkeypatch.setattr(constants, "MOST_BLOCKS", most_blocks)
    counts = sharded(zipfian(True), devices=1)
    layout, weights = counts.layout, np.zeros((2, counts.layout.rows), np.float32)
    weights[:, :WORDS] = np.where(np.arange(WORDS) < 8, 1e30, np.linspace(1e20, 9e21, WORDS))
    found, rng = np.zeros(layout.rows), np.random.default_rng(0)
    for _ in range(30):
        blocks, others, stand_for = map(np.asarray, noise.draw(layout, weights, rng, counts.mesh))
        np.add.at(found, others[blocks == 0][:, 0], stand_for[blocks == 0][:, 0] / 30)
    outside = ~layout.dense[0, np.minimum(np.arange(layout.rows) // 8, len(layout.dense) - 1)]
    assert outside.any() and not outside[0]  # the heavy words are in its tile
    np.testing.assert_allclose(found, weights[0] * outside, rtol=0.25)


@given(
    seed=st.integers(0, 99),
    words=st.integers(1, 70),
    symmetric=st.booleans(),
    density=st.sampled_from([0.01, 0.3, 2]),
    devices=st.integers(1, 5),
    most_blocks=st.sampled_from([2, 4096]),
)
def test_a_layout_holds_every_cell_once_on_each_side(seed, words, symmetric, density, devices, most_blocks):
    matrix = zipfian(symmetric, seed, words)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "MOST_BLOCKS", most_blocks)
        laid, *parts = lay_out(counts_of(matrix), Batching(devices, 2, 3, 1), edge=8, density=density)
    tiles, segments = (jax.tree.map(lambda x: x.reshape(-1, *x.shape[3:]), part) for part in parts)
    sides = np.zeros((2, laid.rows, laid.rows))
    for (a, b), share, tile in zip(*tiles, strict=True):
        sides[:, 8 * a : 8 * a + 8, 8 * b : 8 * b + 8] += share * tile
        sides[:, 8 * b : 8 * b + 8, 8 * a : 8 * a + 8] += share * tile[::-1].mT
    for owner, others, values in zip(*segments, strict=True):
        np.add.at(sides, (slice(None), owner, others), values)
    ranked = matrix[laid.order][:, laid.order]
    np.testing.assert_allclose(sides[:, :words, :words], [ranked, ranked.T], rtol=1e-6)
    assert laid.sides == (1 if (matrix == matrix.T).all() else 2)


def test_the_public_loss_under_grad_vmap_and_pmap():
    matrix, params = zipfian(False, words=88), random_params(words=88)
    value, (grads,) = oracles.in_float64(lambda p: oracles.glove(p, matrix, 3.0, 0.0, "log"), params)
    cells = [array.reshape(8, -1) for array in (*np.indices(matrix.shape), matrix)]  # with all their zeros

    def both(*cells):
        return jax.value_and_grad(glove_jax.loss)(params, *cells, x_max=3.0, alpha=0.0)

    assert_close(both(*cells), (value, grads))
    for transform in jax.vmap, jax.pmap:
        assert_close(
            jax.tree.map(lambda x: np.sum(np.asarray(x), 0), transform(both)(*cells)), (value, grads)
        )
    by_alpha = jax.vmap(lambda alpha: glove_jax.loss(params, *cells, x_max=3.0, alpha=alpha, target="log1p"))
    assert_close(by_alpha(jnp.array([0.75]))[0], oracles.glove(params, matrix, 3.0, 0.75, "log1p"))


def epoch_arguments(counts, objective):
    """Those of `update.epoch` that are not static."""
    optimizer, order = Recipe(TrainSettings(), objective).optimizer(), np.arange(24, dtype=np.int32)[:, None]
    state = first_state(random_params(words=len(counts.vocabulary)), PLAIN, optimizer, 0, counts)
    with counts.reading(objective, order, np.random.default_rng(0)) as data:
        return state, data, order, objective, Penalty(1.0), optimizer


@pytest.mark.parametrize("objective", [Glove(), IvLBL()])
@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_the_epoch_lowers_for_accelerators(platform, objective):
    counts = sharded(zipfian(False), devices=8, batch=4)
    flat, tree = jax.tree.flatten(epoch_arguments(counts, objective))

    def epoch(*flat):
        return jax.tree.leaves(update.epoch(*tree.unflatten(flat), PLAIN, counts.mesh, ""))

    exported = jax.export.export(jax.jit(epoch), platforms=[platform])(*flat)
    assert (exported.platforms, exported.nr_devices) == ((platform,), 8)
    assert all(f"stablehlo.{op}" in exported.mlir_module() for op in ("all_gather", "reduce_scatter"))


def test_an_update_matches_the_documented_rule_by_hand():
    counts, weight, rate = counts_of(np.array([[0, 4.0], [0, 0]])), 0.5, 0.3
    p = Params(*map(np.float32, ([[1, 2], [3, 4]], [[5, 6], [7, 8]], [1, 0], [0, -20])))
    mesh, recipe = mesh_of(jax.devices()[:1]), Recipe(TrainSettings(learning_rate=rate), Glove(8.0, 1.0))
    counts = ShardedCounts(mesh, counts.vocabulary, *lay_out(counts, Batching(1, 1, 1, 1), density=1e-9))
    state = first_state(p, PLAIN, recipe.optimizer(0.3 * weight**2), 0, counts)
    after = params_of(update.train_epoch(state, counts, recipe, Penalty(), 1)[0], PLAIN, counts)
    slope = weight * (1 * 7 + 2 * 8 + 1 - 20 - np.log(4))

    def move(gradient):
        return -rate * gradient / np.sqrt(0.3 * weight**2 + gradient**2)

    assert_close(after.word, np.array([p.word[0] + move(slope * p.context[1]), p.word[1]]))
    assert_close(after.context, np.array([p.context[0], p.context[1] + move(slope * p.word[0])]))
    assert_close(after.word_bias, np.array([1 + 0.05 * move(slope), 0]))
