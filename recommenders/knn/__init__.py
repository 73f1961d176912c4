"""Session kNN: one index and one search kernel under four weightings."""
