"""A service behind a URL as a target."""
