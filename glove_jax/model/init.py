"""The first parameters: the paper's random ones, or ones fitted to the objective.

Our updates are few and large. From a random init the first of them spend the vectors on word frequency,
which the biases could explain alone, and the rest are slowed by poor conditioning. The fitted init
removes both.
"""

from typing import NamedTuple, Protocol

import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Float, Int

from glove_jax._support.errors import GloveError
from glove_jax.model import constants
from glove_jax.model.biases import Features, Pair, fit_biases
from glove_jax.model.contrastive import Contrastive, shares
from glove_jax.model.objective import Cell, Objective, Totals, slopes, sums_all_cells
from glove_jax.model.params import Params
from glove_jax.model.probes import is_parabola, trace_hash
from glove_jax.model.quadratic import Parabola
from glove_jax.model.spectral import principal_vectors

Matrix = Float[np.ndarray, "words dim"]


class Corner(NamedTuple):
    """X among its heaviest words, dense."""

    ids: Int[np.ndarray, " top"]
    counts: Float[np.ndarray, "top top"]


class Cooccurrences(Protocol):
    """What an init asks of the counts."""

    cells: int
    totals: Totals
    corner: Corner
    mesh: Mesh

    def gradient(self, params: Params, objective: Objective) -> tuple[float, Params]: ...


class Known(NamedTuple):
    """Pretrained vectors, in vocabulary order."""

    params: Params
    mask: np.ndarray  # the words that have any

    def over(self, fresh: Params) -> Params:
        word, context = (np.where(self.mask[:, None], self.params[k], fresh[k]) for k in (0, 1))
        return fresh._replace(word=word, context=context)


class Init(NamedTuple):
    params: Params
    accumulator: float  # AdaGrad's first
    weight_decay: float = 0.0  # the default
    mean_weight: float = 0.0  # of a non-zero cell, where the objective has weights
    loss: float | None = None  # the objective at `params`, or a little over, if that came at no cost


def random_init(totals: Totals, objective: Objective, dim: int, seed: int, known: Known | None) -> Init:
    """The paper's: every number is uniform within 0.5 / dim of 0, whatever the loss."""
    uniform = np.random.default_rng(seed).random((*totals.shape, dim + 1), np.float32)
    uniform -= 0.5
    uniform /= dim
    biases = objective.plain_biases(totals) if isinstance(objective, Contrastive) else uniform[..., dim]
    params = Params(*uniform[..., :dim], *biases)
    accumulator = (constants.PAPER_RATE / constants.PAPER_FIRST_STEP) ** 2 / dim
    return Init(known.over(params) if known else params, accumulator)


def fitted_init(
    counts: Cooccurrences, objective: Objective, dim: int, seed: int, known: Known | None
) -> Init:
    """Least-squares biases, then principal vectors for the frequent words or else the known ones."""
    if isinstance(objective, Contrastive):
        return _independent_init(counts, objective, dim, seed, known)
    squares = Parabola(objective, is_parabola(objective))
    no_vectors = np.zeros((counts.totals.shape[1], 0), np.float32)
    biases, weights, loss = _fitted_biases(counts, squares, no_vectors, no_vectors)
    mean_weight = float(weights[0].sum(dtype=np.float64)) / counts.cells
    if not mean_weight > 1e-12:
        raise GloveError("the objective gives every count a weight near 0: check --x-max and --alpha")
    share = 1.0 if known else constants.NOISE_BESIDE_PRINCIPAL
    params = Params(*_short_for_rare_words(weights / mean_weight, dim, seed, share), *biases)
    if known:
        params, weight_decay = known.over(params), 0.0  # decay would erase what they know of rare words
        biases, _, loss = _fitted_biases(counts, squares, params.word, params.context)
        params = Params(params.word, params.context, *biases)
    else:
        params, gain = _with_principal_vectors(counts, squares, params, seed)
        loss -= gain
        weight_decay = constants.WEIGHT_DECAY * mean_weight * noise_level(counts)
    accumulator = constants.ACCUMULATOR * mean_weight**2 / dim
    is_whole_loss = squares.is_exact and not sums_all_cells(objective)
    return Init(params, accumulator, weight_decay, mean_weight, loss if is_whole_loss else None)


def spectral_init(
    counts: Cooccurrences, objective: Objective, dim: int, seed: int, known: Known | None
) -> Init:
    """The fitted init, with principal vectors for word2vec's objectives too: those of the corner's PMI.

    With E the counts that independent words would have, and a the mean count, the target is
    ln((X + a) / (E + a)). Its weight is sqrt((X + a)(E + a)), near the loss's curvature between E and X.
    """
    init = fitted_init(counts, objective, dim, seed, known)
    if known or not isinstance(objective, Contrastive) or dim == objective.bias_dims:
        return init
    (ids, seen), totals, prior = counts.corner, counts.totals, _mean_count(counts)
    seen, expected = seen + prior, np.outer(totals[0, ids], shares(totals[1])[ids]) + prior
    weights = np.sqrt(seen / prior * (expected / prior))  # in mean counts, which float32 can hold
    with jax.default_device(counts.mesh.local_devices[0]):
        weights, residuals = jax.device_put((weights, weights * np.log(seen / expected)))
        word, context, _ = principal_vectors(weights, residuals, dim - objective.bias_dims, seed)
    for array, principal in (init.params.word, word), (init.params.context, context):
        array[:, objective.bias_dims :] *= constants.NOISE_BESIDE_PRINCIPAL
        array[ids, objective.bias_dims :] += principal
    return init


def noise_level(counts: Cooccurrences) -> float:
    """About how long a row of sampling errors in ln X is: sqrt(cells a word / max(1, mean count)).

    The logarithm of a Poisson count has a variance near 1 / X. A square matrix of such errors has singular
    values up to twice this length, and weight decay removes every direction whose singular
    value is below it, as a nuclear norm does. So dimensions are not spent on noise.
    """
    return (counts.cells / counts.totals.shape[1] / max(1, _mean_count(counts))) ** 0.5


def _mean_count(counts: Cooccurrences) -> float:
    return float(counts.totals[0].sum(dtype=np.float64)) / counts.cells


def _independent_init(
    counts: Cooccurrences, objective: Contrastive, dim: int, seed: int, known: Known | None
) -> Init:
    mean_count = _mean_count(counts)
    vectors = _short_for_rare_words(counts.totals / mean_count, dim, seed)
    params = objective.independent(Params(*vectors, *np.zeros_like(counts.totals)), counts.totals)
    return Init(known.over(params) if known else params, constants.CONTRASTIVE_ACCUMULATOR * mean_count**2)


def _short_for_rare_words(
    support: Pair, dim: int, seed: int, share: float = 1.0
) -> Float[np.ndarray, "2 words dim"]:
    """Random W and W~. `support` is each row's and column's weight, in cells of mean weight."""
    vectors = np.random.default_rng(seed).random((*support.shape, dim), np.float32)
    vectors -= 0.5
    vectors *= (2 * share * constants.SPREAD / dim**0.5 * support / (support + constants.SHRINKAGE))[
        ..., None
    ]
    return vectors


def _fitted_biases(
    counts: Cooccurrences, squares: Parabola, word: Matrix, context: Matrix
) -> tuple[Pair, Pair, float]:
    """The biases, the weights by row and column, and the loss just before the biases' last step."""
    losses = []

    def moments(biases: Pair, features: Features) -> Features:
        """Features ride in extra dimensions, each opposite zeros, so they change no prediction.

        The gradient for those zeros is then sum_j f_ij e_ij feature_j.
        """
        zeros, k = np.zeros_like(features[0]), features.shape[-1]
        vectors = np.hstack([features[0], zeros, word]), np.hstack([zeros, features[1], context])
        loss, grads = counts.gradient(Params(*vectors, *biases), squares)
        losses.append(loss)
        return np.stack([grads.word[:, k : 2 * k], grads.context[:, :k]])

    return *fit_biases(moments, counts.totals), losses[-1]


def _with_principal_vectors(
    counts: Cooccurrences, squares: Parabola, params: Params, seed: int
) -> tuple[Params, float]:
    """Changes the vectors in place. Also returns how much that lowers the loss."""
    ids, totals = counts.corner.ids, counts.totals
    cell = Cell(counts.corner.counts, totals[0, ids, None], totals[None, 1, ids], totals[0].sum())
    prediction = params.word_bias[ids, None] + params.context_bias[ids]
    with jax.default_device(counts.mesh.local_devices[0]):  # the first of all may be busy with another run
        weights, residuals = _weights_and_residuals(squares, prediction, cell, trace_hash(squares))
        word, context, gain = principal_vectors(weights, residuals, params.word.shape[1], seed)
    for array, principal in (params.word, word), (params.context, context):
        array[ids] += principal
    return params, gain


@jax.jit(static_argnames="trace")
def _weights_and_residuals(
    squares: Parabola, prediction: jax.Array, cell: Cell, trace: str
) -> tuple[jax.Array, jax.Array]:
    """f, and f (target - prediction)."""
    here = slopes(squares, prediction, cell)
    return slopes(squares, prediction + 1, cell) - here, -here
