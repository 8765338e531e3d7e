"""The hooks of superred-viewer."""
