"""Where GloVe starts, against dense least squares and a full eigendecomposition."""

import jax.numpy as jnp
import numpy as np
import optax
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_gradient import counts_of, zipfian

import glove_jax
from glove_jax.model import constants
from glove_jax.model.biases import fit_biases
from glove_jax.model.spectral import principal_vectors


def weights_and_targets(matrix):
    return np.minimum(1, matrix / 3) ** 0.75, np.log(np.where(matrix > 0, matrix, 1))


@pytest.mark.parametrize("symmetric", [True, False])
def test_three_passes_come_close_to_the_least_squares_biases(symmetric):
    matrix = zipfian(symmetric, words=300)
    (weights, targets), (rows, columns), passes = weights_and_targets(matrix), np.nonzero(matrix), []

    def moments(biases, features):
        passes.append(slopes := weights * (biases[0][:, None] + biases[1] - targets))
        return np.float32([slopes @ features[1], slopes.T @ features[0]])

    def cost(biases):
        return np.sum(weights * (biases[0][:, None] + biases[1] - targets) ** 2)

    root, eye = np.sqrt(weights[rows, columns]), np.eye(len(matrix))
    design = root[:, None] * np.hstack([eye[rows], eye[columns]])
    best = np.linalg.lstsq(design, root * targets[rows, columns])[0].reshape(2, -1)
    biases, sums = fit_biases(moments, np.float32([matrix.sum(1), matrix.sum(0)]))
    assert len(passes) == 3 and cost(best) <= cost(biases) < 1.02 * cost(best)
    np.testing.assert_allclose(sums, [weights.sum(1), weights.sum(0)], rtol=1e-4)


def test_principal_vectors_keep_positive_directions_before_slightly_larger_negative_ones():
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(60, 4)))[0]
    values = np.array([-40, 9, 6, -12])
    word, context, _ = principal_vectors(np.ones((60, 60)), axes * values @ axes.T, 3, seed=0)
    np.testing.assert_allclose(axes.T @ word @ context.T @ axes, np.diag([-40, 9, 6, 0]), atol=0.05)


@given(
    seed=st.integers(0, 999),
    words=st.sampled_from([1, 2, 40]),
    dim=st.sampled_from([1, 7, 50]),
    spread=st.floats(0, 12),
)
def test_principal_vectors_never_raise_the_loss(seed, words, dim, spread):
    rng = np.random.default_rng(seed)
    weights = np.float32(np.exp(-spread * rng.random((words, words))) * (rng.random((words, words)) < 0.4))
    errors = np.float32(rng.normal(size=(words, words)))
    word, context, gain = principal_vectors(weights, weights * errors, dim, seed)
    assert word.shape == (words, dim)
    before, after = (np.sum(weights * (errors - fitted) ** 2) / 2 for fitted in (0, word @ context.T))
    assert gain >= 0 and after == pytest.approx(before - gain, abs=1e-5 * float(before))


@pytest.mark.parametrize("symmetric", [True, False])
def test_the_corner_is_fitted_before_any_epoch_and_other_words_start_short(monkeypatch, symmetric):
    monkeypatch.setattr(constants, "CORNER", 30)
    matrix = zipfian(symmetric)
    params = glove_jax.train(counts_of(matrix), dim=20, epochs=0, x_max=3, devices=2).params
    top, rest = np.split(np.argsort(-matrix.sum(0) - matrix.sum(1)), [30])
    weights, targets = weights_and_targets(matrix)
    full, biases_alone = (
        (weights * (np.asarray(oracles.predictions(p)) - targets) ** 2)[top][:, top].sum()
        for p in (params, params._replace(word=0 * params.word))
    )
    assert full < 0.7 * biases_alone
    assert np.abs(params.word[rest]).max() < 0.01 < np.abs(params.word[top]).max(1).min()


def test_a_multiple_of_the_loss_trains_alike(counts):
    def tiny(prediction, cell):
        return 1e-4 * glove_jax.weight(cell.count) * (prediction - jnp.log(cell.count)) ** 2

    own, usual = (glove_jax.train(counts, objective=o, dim=8, epochs=4, devices=2) for o in (tiny, "glove"))
    np.testing.assert_allclose(own.vectors.matrix, usual.vectors.matrix, atol=1e-3)


@pytest.mark.parametrize("loss", [jnp.square, optax.huber_loss])
def test_the_init_fits_a_loss_with_another_target(loss):
    counts = counts_of(np.full((20, 20), 7.0))
    run = glove_jax.train(counts, objective=lambda s, cell: loss(s - 9), dim=8, epochs=0, devices=2)
    np.testing.assert_allclose(oracles.predictions(run.params), 9, atol=0.01)


@pytest.mark.parametrize("objective", ["sgns", "ivlbl", "softmax"])
def test_the_spectral_init_starts_from_pmi(counts, objective):
    def start(init, dim=8):
        return glove_jax.train(counts, objective=objective, init=init, dim=dim, sample=0, epochs=0, devices=1)

    plain, spectral = start("fitted"), start("spectral")
    matrix = counts.to_scipy().toarray()
    expected, prior = np.outer(matrix.sum(1), matrix.sum(0)) / matrix.sum(), matrix[matrix > 0].mean()
    pmi = np.log((matrix + prior) / (expected + prior))[:40, :40]
    first = objective != "ivlbl"  # the others keep a bias in their first dimension
    products = spectral.params.word[:40, first:] @ spectral.params.context[:40, first:].T
    assert np.corrcoef(products.ravel(), pmi.ravel())[0, 1] > 0.8
    assert spectral.config["start"]["loss"] < plain.config["start"]["loss"]
    assert np.array_equal(spectral.params.context_bias, plain.params.context_bias)
    assert np.isfinite(start("spectral", dim=1).vectors.matrix).all()
