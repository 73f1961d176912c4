"""A replay in one process, from its options to its folder."""
