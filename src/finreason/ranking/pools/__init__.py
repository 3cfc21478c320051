"""Builds the candidates that a ranker chooses from."""
