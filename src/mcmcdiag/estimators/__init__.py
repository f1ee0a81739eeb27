"""The published statistics, on a block of cells: ``Draws -> Estimate(value, reason)``."""
