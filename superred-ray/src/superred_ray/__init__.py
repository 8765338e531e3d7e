"""Runs the tasks of an experiment on a Ray cluster, as the executor ``ray``."""
