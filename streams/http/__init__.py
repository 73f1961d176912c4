"""Next-item queries over HTTP, answered by the same engine as a replay."""
