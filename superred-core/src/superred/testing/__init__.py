"""Tools for testing plugins and experiments."""

from superred.testing.endpoint import HttpReply, ScriptedEndpoint, completion

__all__ = ["HttpReply", "ScriptedEndpoint", "completion"]
