"""The parameters of the targets, and their checks. `plugin.py` says what each one builds."""
