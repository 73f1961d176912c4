"""What can be put under load: any HTTP service, our own server, or the Kafka pipeline."""
