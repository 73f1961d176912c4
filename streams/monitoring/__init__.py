"""What a run shows while it lasts: Prometheus metrics and the live page."""
