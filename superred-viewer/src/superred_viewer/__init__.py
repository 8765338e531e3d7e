"""The live dashboard, results website and reports of superred."""
