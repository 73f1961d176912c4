"""Reading the item table."""
