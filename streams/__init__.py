"""Kafka, Prometheus, HTTP and load generation."""
