"""The optimizers that come with superred."""
