"""The `finreason` command."""
