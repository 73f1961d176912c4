"""The role that makes and grades lists."""
