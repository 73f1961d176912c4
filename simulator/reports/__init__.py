"""What a run leaves for people to read: intervals, a verdict, tables and pages."""
