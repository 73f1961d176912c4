"""Models as users name them: fitting, bundles, and the contract that all must keep."""
