"""A journal is an ordered sequence of event batches that need not end: a Kafka topic, or a folder."""
