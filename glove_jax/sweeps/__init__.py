"""Ablations: a grid of runs, and their results side by side."""
