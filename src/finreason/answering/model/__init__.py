"""The networks, their search, and their files."""
