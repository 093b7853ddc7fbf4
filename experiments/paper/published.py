"""The figures of Pennington, Socher and Manning (2014). Those of Figures 2 and 4 are read from the plots."""

TOKENS = 6e9

RATIOS = {"solid": 8.9, "gas": 0.085, "water": 1.36, "fashion": 0.96}  # for ice and steam

# Semantic, syntactic and total, at 300 dimensions on 6B tokens unless noted.
ANALOGIES = {
    "svd": "6.3 / 8.1 / 7.3",
    "svd-s": "36.7 / 46.6 / 42.1",
    "svd-l": "56.6 / 63.0 / 60.1",
    "hpca": "4.2 / 16.4 / 10.8 (d 100, 1.6B)",
    "cbow": "63.6 / 67.4 / 65.7",
    "skip-gram": "73.0 / 66.0 / 69.1",
    "ivlbl": "65.2 / 63.0 / 64.0 (1.5B)",
    "glove": "77.4 / 67.0 / 71.7",
}

SIMILARITY_SETS = ("wordsim353", "mc30", "rg65", "scws", "rw")
SIMILARITY = {
    "svd": (35.3, 35.1, 42.5, 38.3, 25.6),
    "svd-s": (56.5, 71.5, 71.0, 53.6, 34.7),
    "svd-l": (65.7, 72.7, 75.1, 56.5, 37.0),
    "cbow": (57.2, 65.6, 68.2, 57.0, 32.5),
    "skip-gram": (62.8, 65.2, 69.7, 58.1, 37.2),
    "glove": (65.8, 72.7, 77.8, 53.9, 38.1),
}

CONLL_TEST = {
    "discrete": 85.4,
    "svd": 85.7,
    "svd-s": 85.5,
    "svd-l": 84.8,
    "hpca": 88.7,
    "cbow": 88.2,
    "glove": 88.3,
}

BY_DIM = {25: 25.9, 50: 46.3, 100: 61.0, 200: 69.8, 300: 71.7, 600: 72.7}
BY_WINDOW = {
    "symmetric": {2: 52.3, 4: 58.9, 6: 60.0, 8: 60.8, 10: 61.0},
    "left": {2: 50.5, 4: 59.4, 6: 62.0, 8: 62.9, 10: 63.1},
}
BY_TOKENS = {1e9: 68.5, 1.6e9: 70.3, 4.3e9: 68.2, 6e9: 71.7, 42e9: 75.0}  # of five different corpora
BY_HOURS = "GloVe reached 71.8% in 23 hours, Skip-Gram 69.1% in 13 and CBOW 65.7% in 2"
POWER = 1.25
