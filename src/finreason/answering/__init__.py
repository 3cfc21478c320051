"""The `best` system, which points at a report's numbers. `ask` and `predict` run it."""
