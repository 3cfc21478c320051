"""Measures `ask` on real filings, and fits its confidence."""
