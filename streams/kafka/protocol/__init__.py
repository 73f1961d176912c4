"""What the roles say to each other. docs/kafka.md describes the formats."""
