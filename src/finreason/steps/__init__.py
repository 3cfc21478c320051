"""One module a rule: read, call, write. `run` takes the named inputs, outputs and parameters."""
