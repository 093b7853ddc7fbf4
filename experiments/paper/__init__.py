"""The GloVe paper's tables and figures, and two studies of its claims. See `__main__.py`."""
