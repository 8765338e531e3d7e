"""The hooks of superred-optimizers."""
