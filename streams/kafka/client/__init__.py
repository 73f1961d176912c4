"""Talking to a broker with kafka-python."""
