"""Reports to hand on. `gathering` reads what they say, and each format's module writes it."""
