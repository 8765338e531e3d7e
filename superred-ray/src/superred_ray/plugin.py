"""The hooks of superred-ray."""
