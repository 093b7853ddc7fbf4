"""The co-occurrence matrix X: counting it, storing it and exchanging it."""
