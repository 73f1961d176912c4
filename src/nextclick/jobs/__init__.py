"""One job per command, which the command line and the Python API both call.

A job takes its arguments, its group of options and a `Caller`. It checks them, does the work, writes the files and
returns the result. It prints nothing.
"""
