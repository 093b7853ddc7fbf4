"""From files to tokens, and the vocabulary."""
