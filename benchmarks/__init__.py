"""Scripts that measure speed and memory; run one as `python -m benchmarks.NAME --help`."""
