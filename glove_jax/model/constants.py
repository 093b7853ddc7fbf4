"""Every constant that decides a run's result, apart from options and an objective's defaults for them.

config.json records them all, and a run is not resumed under other values. To ablate one, edit it here and
train into a new folder.
"""

from typing import Any

# Minibatches: sharding/tiling.py
FEWEST_MINIBATCHES = 24  # in an epoch; always a multiple of 4, so that an update may take 1, 2 or 4
CELLS_PER_WORD_AND_MINIBATCH = 64  # an update visits every word, and this keeps that a small part of its cost
SHUFFLED_GROUPS = 64  # of rounds that move together between epochs, so that a minibatch is a few long reads
TILE_EDGES = (32, 64, 128, 256)  # the last suits a CPU's cache; the others are for small counts
FEWEST_TILES = 200  # that the cells would fill at the chosen edge, so that every minibatch has several
TILE_DENSITY = 0.05  # of non-zero cells, from which a tile is cheaper dense than in segments
MOST_BLOCKS = 4096  # tiles are sought in this many blocks of the top words, which bounds their map
LONGEST_SEGMENT = 64  # cells; longer ones waste more on padding than they save on their owner's row
NOISE_SAMPLES = 32  # words for each block, side and minibatch, in a sum over all cells
PRECISION = "highest"  # of products: TF32 and bfloat16 are too coarse for the biases that ride in them

# Updates: training/recipe.py
MINIBATCHES_IN_AN_UPDATE = 4  # least squares needs no more epochs so than with 1, from a fitted init
CONTRASTIVE_WIDE_DIM = 200  # those objectives take 2 from here; below it, and from a random init, all take 1

# The fitted init: model/init.py, biases.py, quadratic.py and spectral.py
BIAS_DEGREE = 3  # of the polynomial in a word's log total that is the first guess at its bias
BISECTIONS = 6  # so a cell's minimum is found within 32 of ln X
CORNER = 2048  # words get principal vectors; their dense block of X takes 16 MB
SUBSPACE_PASSES = 2  # each with two products; training corrects what is left
MOST_SPARE_AXES = 100  # eigenpairs beyond dim, since some will be negative
OVERSAMPLING = 10  # and these more, since subspace iteration finds its last ones poorly
BALANCE = 0.25  # rows and columns are divided by their weight to this power, so that heavy ones do not rule
NEGATIVE_WORTH = 1 / 3  # W~ = -W along a negative eigenvalue, so it lowers the loss but cancels in W + W~
NEGLIGIBLE_EIGENVALUE = 1e-3  # of the largest: the directions of smaller ones are left to rounding error
SPREAD = 1.4  # random coordinates lie within this over sqrt(dim), so that a vector's length is near 1
SHRINKAGE = 5000.0  # a word with this many cells of mean weight gets half that spread: rare words start short
NOISE_BESIDE_PRINCIPAL = 0.1  # the share of those random vectors that stays, so that W and W~ can differ
BIAS_COORDINATE = 1.5  # w_0 where it stands in for a bias; w~_0 is then about as large, and opposite

# AdaGrad and weight decay, after the fitted init. m is the mean weight f(X) of a non-zero cell.
BIAS_RATE = 0.05  # of the vectors' rate: biases start near their best, and at the full rate analogies suffer
ACCUMULATOR = 5000.0  # it starts at this m^2 / dim, so that any multiple of a loss trains alike
CONTRASTIVE_ACCUMULATOR = 2.7  # times the mean count squared, as those losses weight a cell by its count
WEIGHT_DECAY = 1.6  # times m and init.noise_level; at 2 all noise would go, but rare words lose signal too

# AdaGrad after the paper's random init. Nothing here depends on the counts or the objective.
PAPER_RATE = 2.8  # over sqrt(dim). Stanford's tool in effect has 1, which large updates cannot bear
PAPER_FIRST_STEP = 0.05  # the paper's rate: vectors first move by this times their gradient
PAPER_BIAS_RATE = 1.0  # as in Stanford's tool, and in proportion if --learning-rate is given
PAPER_BIAS_ACCUMULATOR = 1.0  # as in Stanford's tool

# Objectives
LARGEST_EXPONENT = 16.0  # softmax's exp goes on as its tangent: a pair that is seldom sampled could overflow

# Subwords: vectors/subword_fit.py
SHORTEST_NGRAM, LONGEST_NGRAM = 3, 6  # characters, with the marks for a word's ends, as in fastText
LONGEST_PREFIX = 12  # an n-gram that starts a word may be this long, so as to hold a whole stem
PREFIX_VARIANCE = 4.0  # times that of the other n-grams
MOST_NGRAMS_PER_WORD = 4  # the most widely shared are kept, which bounds the memory; words need about 2.5
MOST_NGRAMS = 100_000  # if that is more
STRONGEST_AXIS = 1.5  # times the mean variance of an axis: less helps similarity, but not on small corpora
NOISY_COUNT = 10.0  # a word seen this often is trusted half as much as a frequent one
RIDGE = 0.8  # more leaves more of each word to its own part
RIDGE_PASSES = 6  # scores stop changing at 5
OWN_SHARE = 0.3  # of what its n-grams leave unexplained: more favours meaning, and less morphology
FREQUENCY_SCALE = 0.09  # of ln count, beside a unit vector: more helps analogies and harms similarity
UNSEEN_COUNT = 0.1  # of the rarest word's, for that axis
FEWEST_DIMS_WITH_FREQUENCY = 20  # with fewer, no axis can be spared for it


def recorded() -> dict[str, Any]:
    """As JSON has them."""
    named = {name.lower(): value for name, value in globals().items() if name.isupper()}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in named.items()}
