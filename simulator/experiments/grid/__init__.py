"""The `experiment` command: every model on every fold with every seed, from one file."""
