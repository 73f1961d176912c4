"""Which click is sent when."""
