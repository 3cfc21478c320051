"""People's own files, read into typed facts."""
