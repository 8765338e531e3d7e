"""The hooks of superred-findings."""
