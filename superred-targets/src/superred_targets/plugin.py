"""The hooks of superred-targets."""
