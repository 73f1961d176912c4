"""Events as columns: the batch that carries them, the log, the vocabulary and times."""
