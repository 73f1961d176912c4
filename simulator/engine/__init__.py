"""Sessions, ticks and list rules: makes lists."""
