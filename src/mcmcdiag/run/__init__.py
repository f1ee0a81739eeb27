"""A run: its draws, their roles, the sampler's statistics, and how far each chain got."""
