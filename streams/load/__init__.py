"""Open-loop load tests that measure accuracy beside latency."""
