"""NARM (Li et al., 2017)."""
