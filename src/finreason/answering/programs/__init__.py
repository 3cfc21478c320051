"""Programs that are valid by construction."""
