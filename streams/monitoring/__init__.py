"""What a running replay shows: Prometheus metrics and the live page."""
