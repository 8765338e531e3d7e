"""The v4 result tree."""
