"""Runs control-runner files on ControlArena, in superred."""
