"""The live page: what it keeps of a run, what it is sent, and how."""
