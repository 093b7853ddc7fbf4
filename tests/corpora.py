"""Generated text with structure that vectors should find."""

import numpy as np

TOPICS = "abcd"


def topical(lines=3000, words=40, seed=0):
    """Each line takes Zipfian words mostly from one topic ("a0", "a1", ...), and some "the"."""
    rng = np.random.default_rng(seed)
    zipf = 1 / np.arange(1, words + 1)

    def word(topic):
        topic = rng.choice(list(TOPICS)) if rng.random() < 0.1 else topic
        return "the" if rng.random() < 0.2 else f"{topic}{rng.choice(words, p=zipf / zipf.sum())}"

    return [[word(topic) for _ in range(12)] for topic in rng.choice(list(TOPICS), lines)]


def as_text(documents):
    return "".join(" ".join(document) + "\n" for document in documents)


def topic_purity(vectors):
    """How often a word's nearest neighbour is of its own topic. Chance is a quarter."""
    return np.mean([vectors.nearest(word, 1)[0].word[0] == word[0] for word in vectors if word != "the"])


def as_conll(sentences):
    return "\n".join("".join(f"{word} {tag}\n" for word, tag in sentence) for sentence in sentences)


FAMOUS = (
    "ice steam solid gas row rows column columns man king woman frog queen uncle aunt toad paris rome piano"
)


def with_famous_words():
    """The topical text, with the words that the examples ask about."""
    renamed = dict(zip((f"{topic}{k}" for k in range(6) for topic in "abcd"), FAMOUS.split(), strict=False))
    return as_text([[renamed.get(word, word) for word in line] for line in topical()])
