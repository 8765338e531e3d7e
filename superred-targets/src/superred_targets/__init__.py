"""Targets for superred: chat bots, HTTP services, functions and agents."""
