"""The role that adds up the results."""
