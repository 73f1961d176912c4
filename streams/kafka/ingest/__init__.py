"""The role that turns a topic of the user's into a run's journal."""
