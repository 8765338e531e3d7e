"""The tools of a user's own agent, whose loop we do not run."""
