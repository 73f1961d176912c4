"""`hybrid`: a learned ranker over the candidates and signals of the other models."""
