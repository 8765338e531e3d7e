"""Runs the tasks of superred on a Ray cluster."""
