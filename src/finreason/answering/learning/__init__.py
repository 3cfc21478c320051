"""Training `best`."""
