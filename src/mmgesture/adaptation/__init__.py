"""Teaching a model from a few examples, without PyTorch or its training data."""
