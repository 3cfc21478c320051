"""Records, their sources and splits, and evidence selection."""
