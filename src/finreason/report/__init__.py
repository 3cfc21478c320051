"""Statistics and tables. Reads files, never models."""
