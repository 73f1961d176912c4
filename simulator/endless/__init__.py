"""What a run with no end needs, whatever carries its events: snapshots, bounded totals and a state folder."""
