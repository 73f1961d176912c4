"""Models trained by gradient descent. Only this package imports torch."""
