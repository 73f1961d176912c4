"""The role that writes clicks."""
