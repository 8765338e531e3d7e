"""The parameters of the targets. Nothing heavy is imported before `build()`."""
