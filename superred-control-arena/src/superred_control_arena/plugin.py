"""The hooks of superred-control-arena."""
