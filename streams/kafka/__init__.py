"""A replay on Kafka: producer -> <run>.clicks -> workers -> <run>.results -> monitor."""
