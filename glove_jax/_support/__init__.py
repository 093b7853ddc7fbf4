"""Errors, options, progress, files, tapes and budgets: nothing about GloVe."""
