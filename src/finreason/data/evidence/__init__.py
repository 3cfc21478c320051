"""Chooses what a model reads of a report."""
