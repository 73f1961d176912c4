"""What the ranker is told about each candidate. A signal is a number from zero up, such as a count or a share."""
