"""The parts of training that the neural models share."""
