"""Kim et al., track 2: three heuristics for picking a table cell, under epsilon-greedy."""
