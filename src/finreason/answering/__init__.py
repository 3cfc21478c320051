"""Serves `ask` and `predict`, by rule and from a `best` model or an adapter."""
