"""Studies made of several replays."""
