"""The defences that come with superred."""
