"""Every option, declared once with its type, default and help. The command line and the Python API are made from these.

This package imports only the standard library, so that `nextclick --help` starts quickly.
"""
