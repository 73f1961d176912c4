"""The rules of a run, and how they cut a log into history and clicks to replay."""
