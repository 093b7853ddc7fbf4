"""Named-entity recognition with word vectors as features, as in the paper's Table 4."""
