"""Scores against brute force, gensim and SciPy; benchmark files as people save them."""

import json

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cosine

from glove_jax._support.errors import GloveError
from glove_jax.evaluation import analogies
from glove_jax.evaluation.benchmarks import AnalogySet, SimilaritySet
from glove_jax.evaluation.evaluate import evaluate
from glove_jax.vectors.vectors import Vectors

# Each of 200 words comes twice, in two cases, anywhere in the vocabulary.
RANDOM = np.random.default_rng(0)
WORDS = RANDOM.permutation([f"{w}{i}" for w in "xX" for i in range(200)]).tolist()
VECTORS = Vectors(WORDS, RANDOM.normal(size=(400, 6)) * [1, 2, 3, 4, 5, 6])
TOY = "man 1 0 0\nwoman 0 1 0\nking 3 0 4\nqueen 0 3 4\nstone -1 -1 0\n"


def brute_force(question, fold, method):
    """The answers to a question, best first."""
    keys = [word.lower() if fold else word for word in WORDS]
    given = [word.lower() if fold else word for word in question]
    rows = VECTORS.matrix / np.linalg.norm(VECTORS.matrix.astype(float), axis=1, keepdims=True)
    a, b, c = (rows @ rows[keys.index(word)] for word in given)
    scores = b - a + c if method == "add" else (b + 1) / 2 * (c + 1) / 2 / ((a + 1) / 2 + 1e-6)
    return [keys[i] for i in np.argsort(-scores) if keys[i] not in given]


@pytest.mark.parametrize("case", ["fold", "keep"])
@pytest.mark.parametrize("method", ["add", "mul"])
@pytest.mark.parametrize("with_jax", [False, True])
def test_the_best_answer_is_right_and_the_second_best_wrong(monkeypatch, case, method, with_jax):
    monkeypatch.setattr(analogies, "COSINES_IN_A_BLOCK", 1)
    monkeypatch.setattr(analogies, "SCORES_IN_A_BATCH", 1000)
    sections = {"best": [], "second": []}
    for question in np.random.default_rng(1).choice(WORDS, (150, 3)).tolist():
        best, second, *_ = dict.fromkeys(brute_force(question, case == "fold", method))
        sections["best"].append([*question, best])
        sections["second"].append([*question, second])
    (score,) = evaluate(
        VECTORS, AnalogySet("made", sections), case=case, method=method, with_jax=with_jax
    ).analogies
    assert [(part.correct, part.covered) for part in score.sections] == [(150, 150), (0, 150)]
    assert score.interval == pytest.approx(stats.binomtest(150, 300).proportion_ci(method="wilson"))


@pytest.mark.gensim
def test_accuracy_equals_gensims(saved):
    random = np.random.default_rng(2)
    questions = random.choice(WORDS, (100, 3)).tolist()
    lines = [" ".join([*q, brute_force(q, True, "add")[random.integers(2)]]) for q in questions]
    path = saved("\n".join([": made", *lines, "x1 x2 x3 absent"]))
    for missing in "skip", "fail":
        expected, _ = VECTORS.to_gensim().evaluate_word_analogies(path, dummy4unknown=missing == "fail")
        assert 0.3 < evaluate(VECTORS, path, missing=missing).analogies[0].accuracy == expected < 0.7


@pytest.mark.parametrize("with_jax", [False, True])
def test_tied_answers_go_to_the_more_frequent_word(monkeypatch, with_jax):
    monkeypatch.setattr(analogies, "COSINES_IN_A_BLOCK", 1)
    questions = {word: [[*WORDS[:3], word]] for word in (WORDS[3], WORDS[4], WORDS[-1])}
    (score,) = evaluate(
        Vectors(WORDS, np.zeros((400, 2))), AnalogySet("ties", questions), case="keep", with_jax=with_jax
    ).analogies
    assert [part.correct for part in score.sections] == [1, 0, 0]


@pytest.mark.parametrize("missing", ["skip", "fail"])
@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("size", [4, 60])
def test_spearman_equals_scipys_with_ties_and_a_missing_word(missing, normalize, size):
    random = np.random.default_rng(3)
    ids, judged = random.permutation(400)[: 2 * size].reshape(-1, 2), [i // 2 for i in range(size)]
    pairs = [(WORDS[a], WORDS[b], x) for (a, b), x in zip(ids, judged, strict=True)] + [("x1", "absent", 1)]
    matrix = VECTORS.matrix / (np.linalg.norm(VECTORS.matrix, axis=0) if normalize else 1)
    cosines = [1 - cosine(matrix[a], matrix[b]) for a, b in ids]
    expected = stats.spearmanr(*((cosines, judged) if missing == "skip" else ([*cosines, 0], [*judged, 1])))
    policy = {"case": "keep", "missing": missing, "normalize_columns": normalize}
    (score,) = evaluate(VECTORS, similarity=SimilaritySet("made", pairs), **policy).similarity
    assert score.spearman == pytest.approx(expected.statistic, abs=1e-12)
    assert (score.covered, score.total) == (size, size + 1)


def test_spearmans_interval_holds_the_true_value_95_times_in_100():
    random, true = np.random.default_rng(4), 6 / np.pi * np.arcsin(0.6 / 2)  # of a normal pair with r = 0.6
    held = 0
    for x, y in random.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], (400, 50)).transpose(0, 2, 1):
        vectors = Vectors(["axis", *WORDS[:50]], [[1, 0], *([value, 1] for value in x)])
        pairs = SimilaritySet("made", list(zip(["axis"] * 50, WORDS, y, strict=False)))
        low, high = evaluate(vectors, similarity=pairs, case="keep").similarity[0].interval
        held += low < true < high
    assert 0.92 < held / 400 < 0.98


PAIRS = "cat dog 7.5\nMan woman 8\nnan stone 0.25\n"
QUESTIONS = ": family\nman king woman queen\n: gram1\nBig bigger small smaller\n"


def resaved(content):
    return [
        content,
        "\ufeff" + content.replace("\n", "\r\n"),
        content.replace("\n", "  \n\n"),
        content.replace(" ", "\t"),
        content.replace(" ", ",").replace(":,", ": ") + ",,\n",
        content.replace(" ", ";").replace(".", ","),
        "WordSim 353 in a new order\n\n" + content,
        "My very own benchmark\n# a note\n" + content,
    ]


@pytest.mark.parametrize(
    "content",
    [
        *resaved(PAIRS),
        'Word 1,Word 2,Human (mean)\n"cat","dog","7.5"\nMan, woman, 8\nnan,stone,0.25\n',
        "Score,id,word1,word2\n7.5,1,cat,dog\n8,2,Man,woman\n0.25,3,nan,stone\n",
        "word1\tword2\tPOS\tSimLex999\tSD\ncat\tdog\tN\t7.5\t1\nMan\twoman\tN\t8\t2\nnan\tstone\tV\t0.25\t3\n",
        "cat\tdog\t7.5\t7\t8\nMan\twoman\t8\t8\nnan\tstone\t0.25\t0\t0\t0\t1\n",
        "Word 1 Word 2 Human (mean)\n" + PAIRS,
        "Word 1\tWord 2\tHuman (mean)\n" + PAIRS.replace(" ", "\t"),
        '1\tcat\tn\tdog\tn\t" a , b\tc d\t7.5\t7\n2\tMan\tn\twoman\tv\te\tf\t8\t8\n'
        "3\tnan\ta\tstone\tn\tg\th\t.25\t0",
    ],
)
def test_pairs_as_people_save_them(saved, content):
    assert SimilaritySet.load(saved(content)).pairs == [
        ("cat", "dog", 7.5),
        ("Man", "woman", 8),
        ("nan", "stone", 0.25),
    ]


@pytest.mark.parametrize(
    "content", [*resaved(QUESTIONS), "a b c d\n" + QUESTIONS, "word1 word2 word3 answer\n" + QUESTIONS]
)
def test_questions_as_people_save_them(saved, content):
    assert AnalogySet.load(saved(content)).sections == {
        "family": [["man", "king", "woman", "queen"]],
        "gram1": [["Big", "bigger", "small", "smaller"]],
    }


@pytest.mark.parametrize("words", ["a b c d", "w1 w2 w3 w4"])
def test_toy_words_are_not_taken_for_a_header(saved, words):
    a, b, c, d = words.split()
    assert len(AnalogySet.load(saved(f"{words}\n{b} {a} {d} {c}\n")).sections["all"]) == 2
    assert SimilaritySet.load(saved(f"{a} {b} 1\n{c} {d} 2\n")).pairs == [(a, b, 1), (c, d, 2)]


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        (AnalogySet, "", "holds no analogies"),
        (AnalogySet, QUESTIONS[:-9], "line 4: expected 4 words, found 3"),
        (AnalogySet, QUESTIONS.replace("queen", "queen mother"), "line 2: expected 4 words, found 5"),
        (SimilaritySet, QUESTIONS, "holds no word pairs"),
        (SimilaritySet, PAIRS + "cow hor", "line 4: expected 3 fields, found 2"),
        (SimilaritySet, PAIRS.replace("7.5", "#N/A"), "line 1: the score '#N/A'"),
        (SimilaritySet, PAIRS.replace("7.5", "~7.5"), "line 1: the score '~7.5'"),
        (AnalogySet, "word1,word2,word3,target\n", "holds no analogies"),
        (SimilaritySet, PAIRS.replace("8", "inf"), "line 2: the score 'inf'"),
        (SimilaritySet, PAIRS.replace("8", "high"), "line 2: the score 'high'"),
        (SimilaritySet, PAIRS.replace(" ", ",").replace("7.5", "7,5"), "line 1: expected 3 fields, found 4"),
        (SimilaritySet, "word1 word2 score\n" + PAIRS.replace("7.5", "n/a"), "line 2: the score 'n/a'"),
        (SimilaritySet, "left,right,ann,bob\ncat,dog,1,2\n", "3 'ann', 4 'bob'.*--columns"),
    ],
)
def test_a_damaged_benchmark_is_named_with_its_line(saved, kind, content, cause):
    with pytest.raises(GloveError, match=rf"set\.txt.*{cause}"):
        kind.load(saved(content))


def test_the_command_prints_scores_coverage_and_policy(cli, saved):
    pairs = saved("king queen 9\nman king 8\nman woman 1\nman stone 2\nman moon 5\n", "pairs.txt")
    command = "evaluate", saved(TOY, "toy.txt"), "--analogies", saved(QUESTIONS), "--similarity", pairs
    result = json.loads(cli(*command, "--similarity", saved("x y 1\n", "none.txt"), "--json").out)
    (questions,), (some, none) = result["analogies"], result["similarity"]
    assert [questions[key] for key in ("name", "accuracy", "correct", "covered", "total")] == [
        "set",
        1,
        1,
        1,
        2,
    ]
    assert [(part["name"], part["accuracy"]) for part in questions["sections"]] == [
        ("family", 1),
        ("gram1", None),
    ]
    assert [(part["name"], part["covered"]) for part in questions["groups"]] == [
        ("semantic", 1),
        ("syntactic", 0),
    ]
    assert (some["spearman"], some["covered"], some["total"]) == (pytest.approx(0.8), 4, 5)
    assert (none["spearman"], none["interval"], none["covered"]) == (None, None, 0)
    assert "case folded; missing words skipped; columns not normalised; 3CosAdd" in cli(*command).out
    printed = cli(
        *command, "--case", "keep", "--missing", "fail", "--normalize-columns", "--method", "mul"
    ).out
    assert "case kept; missing words fail (wrong answer, cosine 0); columns normalised; 3CosMul" in printed
    assert "set 50.0 9.5 to 90.5 1/2" in " ".join(printed.split())


def test_several_vectors_give_one_table(cli, refused, saved):
    good, bad = saved(TOY, "good.txt"), saved(TOY.replace("-1 -1 0", "-1 5 4") + "x 0 1 1\n", "bad.txt")
    command = "evaluate", good, bad, "--analogies", saved(QUESTIONS)
    results = json.loads(cli(*command, "--json").out)
    assert [(r["vectors"], r["analogies"][0]["correct"]) for r in results] == [(str(good), 1), (str(bad), 0)]
    assert "set 100.0 (20.7 to 100.0) 1/2 0.0 (0.0 to 79.3) 1/2" in " ".join(cli(*command).out.split())
    assert "name a benchmark" in refused("evaluate", good)
