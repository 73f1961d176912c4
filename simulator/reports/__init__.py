"""Renders results as pages and tables."""
