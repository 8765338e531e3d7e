"""Plumbing that knows nothing of red-teaming: text, credentials, threads and signals."""
