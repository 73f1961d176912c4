"""Baselines that count clicks and pairs of clicks."""
