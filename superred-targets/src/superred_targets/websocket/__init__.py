"""A service behind a WebSocket as a target."""
