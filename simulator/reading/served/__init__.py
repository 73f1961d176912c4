"""Reading the lists that a recommender really served."""
