"""A run's plan, its tallies, and the folder that keeps its results."""
