import json
import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group

import glove_jax
from glove_jax import GloveError, UnknownWordError, Vectors
from glove_jax.evaluation import difference
from glove_jax.vectors.subwords import Subwords


def cloud(words=300, dim=8, seed=0):
    return Vectors([f"w{k}" for k in range(words)], np.random.default_rng(seed).normal(size=(words, dim)))


def turned(vectors, noise=0.0, seed=1):
    """Rotated or reflected, with each vector's length changed."""
    rng = np.random.default_rng(seed)
    matrix = vectors.matrix + noise * rng.normal(size=vectors.matrix.shape)
    lengths = rng.uniform(0.5, 2, (len(vectors), 1))
    return Vectors(vectors.words, lengths * matrix @ ortho_group.rvs(vectors.dim, random_state=seed))


def test_every_figure_equals_brute_force(monkeypatch):
    monkeypatch.setattr(difference, "BLOCK", 1)
    first = cloud()
    second = turned(first, noise=0.4)
    order = np.random.default_rng(2).permutation(300)[:250]  # other ranks, and fewer words
    second = Vectors([*(second.words[k] for k in order), "new"], [*second.matrix[order], np.ones(8)])
    found = glove_jax.diff(first, second, neighbours=5, frequent=100, top=7)

    ranks = {w: sorted([first.index[w], second.index[w]], reverse=True) for w in first if w in second}
    words = sorted(ranks, key=ranks.get)
    assert found.words == words
    a, b = (v[words] / np.linalg.norm(v[words], axis=1, keepdims=True) for v in (first, second))
    left, _, right = np.linalg.svd(b[:100].T @ a[:100])
    cosines = (a * (b @ left @ right)).sum(1)
    near = [
        [
            [words[j] for j in np.argsort(row) if j != i][:5]
            for i, row in enumerate(cdist(x, x[:100], "cosine"))
        ]
        for x in (a, b)
    ]
    overlaps = [len(set(one) & set(other)) / 5 for one, other in zip(*near, strict=True)]
    np.testing.assert_allclose(found.cosines, cosines, atol=1e-5)
    np.testing.assert_allclose(found.overlaps, overlaps)
    assert (found.overlap, found.cosine) == pytest.approx(
        (np.mean(overlaps[:100]), cosines[:100].mean()), 1e-5
    )
    assert [change.word for change in found.moved] == [words[k] for k in np.argsort(cosines[:100])[:7]]
    for change in found.moved:
        one, other = (lists[words.index(change.word)] for lists in near)
        assert change.only_first == [word for word in one if word not in other]
        assert change.only_second == [word for word in other if word not in one]
        assert change.overlap == overlaps[words.index(change.word)]


def test_a_rotation_is_no_difference_and_unrelated_vectors_are_at_chance():
    first = cloud(1000)
    same, unrelated = glove_jax.diff(first, turned(first)), glove_jax.diff(first, cloud(1000, seed=5))
    assert (same.overlap, same.cosine) == pytest.approx((1, 1), abs=1e-3)
    assert unrelated.overlap == pytest.approx(10 / 999, abs=0.005) and unrelated.cosine < 0.15
    wider = turned(Vectors(first.words, np.pad(first.matrix, ((0, 0), (0, 5)))))
    for found in glove_jax.diff(first, wider), glove_jax.diff(wider, first):
        assert (found.overlap, found.cosine) == pytest.approx((1, 1), abs=1e-3)


def test_words_that_change_topic_between_two_corpora_move_most(corpus, counts):
    swap = {"a3": "b3", "b3": "a3"}
    lines = [[swap.get(word, word) for word in line.split()] for line in corpus.read_text().splitlines()]
    first, second = (
        glove_jax.baseline("svd-l", x, dim=5) for x in (counts, glove_jax.count(lines, window=4))
    )
    moved = glove_jax.diff(first, second, top=2).moved
    assert {change.word for change in moved} == set(swap)
    for change in moved:
        assert {word[0] for word in change.only_first} == {change.word[0]}
        assert {word[0] for word in change.only_second} == {swap[change.word][0]}


def test_rare_words_are_sampled_in_bands_and_no_matrix_is_copied(monkeypatch):
    monkeypatch.setattr(difference, "BLOCK", 100_000)
    first = cloud(30_000, 200)
    second = Vectors(first.words, np.vstack([first.matrix[:10_000], cloud(20_000, 200, seed=1).matrix]))
    tracemalloc.start()
    found = glove_jax.diff(first, second, frequent=1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < first.matrix.nbytes / 2
    assert [(band.first, band.last, band.measured) for band in found.bands] == [
        (1, 1000, 1000),
        (1001, 10_000, 1800),
        (10_001, 30_000, 2000),
    ]
    np.testing.assert_allclose([band[2:4] for band in found.bands], [(1, 1), (1, 1), (0.01, 0)], atol=0.005)
    assert np.isfinite(found.overlaps).sum() == 4800


def test_align_recovers_a_rotation_for_words_that_the_reference_lacks():
    truth = cloud()
    rotated = Vectors(truth.words, truth.matrix @ ortho_group.rvs(8, random_state=0))
    reference = Vectors(truth.words[:100], np.vstack([3 * truth.matrix[:60], cloud(40, seed=9).matrix]))
    np.testing.assert_allclose(
        glove_jax.align(rotated, reference, frequent=60).matrix, truth.matrix, atol=1e-4
    )


def test_align_turns_subwords_with_their_words():
    truth, turn = cloud(), ortho_group.rvs(8, random_state=0).astype(np.float32)
    subwords = Subwords(["<fr"], truth.unit[:1] @ turn)
    aligned = glove_jax.align(Vectors(truth.words, truth.matrix @ turn, subwords=subwords), truth)
    np.testing.assert_allclose(aligned.embed("frog"), truth.unit[0], atol=1e-4)


def test_the_commands(tmp_path, cli):
    first = cloud()
    matrix = turned(first).matrix.copy()
    matrix[17], matrix[20] = -matrix[17], 0
    a, b = tmp_path / "a.txt", tmp_path / "b.npz"
    glove_jax.export(first, "glove", a)
    glove_jax.export(Vectors(first.words, matrix), "npz", b)
    found = json.loads(cli("diff", a, b, "--top", 1, "--limit", 200, "--json").out)
    assert found["shared"] == 199 and [change["word"] for change in found["moved"]] == ["w17"]
    *_, one, other = cli("diff", a, b, "--frequent", 100, "--words", "w250", "w17").out.splitlines()
    assert one.split()[0:3:2] == ["w250", "1.000"] and other.split()[:2] == ["w17", "0%"]
    assert cli("align", b, a, "--out", tmp_path / "turned.txt").status == 0
    np.testing.assert_allclose(glove_jax.load(tmp_path / "turned.txt").unit[:17], first.unit[:17], atol=0.02)
    assert "even unrelated vectors align" in cli("diff", a, b, "--limit", 30).err


def test_what_cannot_be_compared_is_refused():
    first = cloud()
    for second, options, cause in [
        (Vectors(["other"], [[1]]), {}, "share no word"),
        (cloud(11), {}, "among 11 shared words"),
        (first, {"neighbours": 0}, "neighbours must be"),
    ]:
        with pytest.raises(GloveError, match=cause):
            glove_jax.diff(first, second, **options)
    with pytest.raises(UnknownWordError, match="'w200' is not in the second"):
        glove_jax.diff(first, cloud(100), words=["w200"])
    with pytest.raises(GloveError, match="8 dimensions cannot be rotated onto 9"):
        glove_jax.align(first, cloud(dim=9))
