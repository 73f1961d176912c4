"""The command line. Importing it loads Typer and Rich only; each command imports what it runs."""
