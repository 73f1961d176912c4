"""Replay a click log as live traffic and measure session-based recommenders."""
