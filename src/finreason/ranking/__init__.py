"""Kim et al., track 1 and its extension: picking one of eight candidates for a FinQA question."""
