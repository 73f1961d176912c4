"""Logs, splits, the engine, metrics, experiments and reports."""
