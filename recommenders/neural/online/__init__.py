"""Training that goes on during a live run, for any network that maps a session to a vector."""
