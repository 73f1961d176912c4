"""Compiled building blocks that kernels in any other file may call."""
