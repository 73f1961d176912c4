"""From the fate of each request to figures, a verdict and a report."""
