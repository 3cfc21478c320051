"""The program language: parse, execute, compare. Knows nothing of data or models."""
