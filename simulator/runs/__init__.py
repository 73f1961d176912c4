"""What a run leaves: its summary and predictions, and their comparison."""
