"""The claims that come with superred."""
