"""The trainer against the manual's reference trainer, which shares only `glove_jax.loss` with it."""

import re
from pathlib import Path

import jax
import numpy as np
import optax
import pytest
from test_gradient import counts_of, zipfian

import glove_jax
from glove_jax import Params

PAGE = (Path(__file__).parent.parent / "docs" / "extending.md").read_text(encoding="utf-8")
exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], REFERENCE := {})


def tie(variables):
    vectors, word_bias, context_bias = variables
    return Params(vectors, vectors, word_bias, context_bias)


@pytest.mark.parametrize("devices", [1, 8])
@pytest.mark.parametrize("tied", [False, True])
def test_full_batch_epochs_equal_the_reference_trainers(tied, devices):
    counts = counts_of(zipfian(False, words=301))  # its words are out of order, and do not split evenly
    options = {"dim": 6, "init": "random", "updates": 1, "x_max": 3, "tied": tied, "devices": devices}
    first = glove_jax.train(counts, epochs=0, **options).params
    run = glove_jax.train(counts, epochs=6, **options)
    rate = 2.8 / 6**0.5  # the documented recipe
    rules = {"vectors": optax.adagrad(rate, (rate / 0.05) ** 2), "biases": optax.adagrad(1.0, 1.0)}
    groups = Params("vectors", "vectors", "biases", "biases")
    model = {"optimizer": optax.partition(rules, groups[1:] if tied else groups)} | (
        {"model": tie} if tied else {}
    )
    expected, costs = REFERENCE["reference_train"](counts, first[1:] if tied else first, 6, x_max=3, **model)
    assert np.abs(run.params.word - first.word).max() > 0.05
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), run.params, expected)
    assert [record["loss"] * counts.cells for record in run.metrics] == pytest.approx(costs, rel=1e-5)
