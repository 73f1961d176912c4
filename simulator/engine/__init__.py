"""The one owner of time, sessions and grading."""
