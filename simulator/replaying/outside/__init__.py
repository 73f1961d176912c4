"""The lists of the user's own system, graded beside those of our models."""
