"""Analogy and similarity benchmarks, with coverage and confidence intervals."""
