"""Models: arrays in, arrays out. No clock, network or log parsing."""
