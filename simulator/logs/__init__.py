"""Click logs: reading, describing and generating them."""
