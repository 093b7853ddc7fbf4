"""The benchmarks and the paper's experiments. Run each from a clone, as `python -m experiments.NAME`."""
