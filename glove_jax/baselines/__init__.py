"""The methods that the paper compares GloVe with."""
