"""How the kernels that every batch goes through are compiled."""

from nextclick.recommenders.kernels.compiler import compiled

brief_kernel = compiled(_nrt=False, nogil=False)
"""A hot kernel that keeps the GIL. For a lone click, giving it up and taking it back costs as much as the work."""
