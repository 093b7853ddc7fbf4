"""Analogy, similarity and named-entity benchmarks, with coverage and confidence intervals."""
