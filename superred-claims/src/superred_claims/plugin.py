"""The hooks of superred-claims."""
