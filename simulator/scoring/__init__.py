"""Grades lists, and turns the grades into figures, intervals and a verdict."""
