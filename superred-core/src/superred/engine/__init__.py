"""The Controller, scheduling, resume and the attack loop."""
