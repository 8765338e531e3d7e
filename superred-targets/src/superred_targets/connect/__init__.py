"""`superred connect`: from a request that was copied in the browser to an experiment file."""
