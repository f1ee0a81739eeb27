"""Why a fit fails, and what to change. A cause never alters the verdict.

The first that has its evidence is the cause. One sick variable can show several, so the order
matters: an improper direction also looks like a far start, and a wall or modes like a funnel.
A sampler that was held back can look like any of those, so that comes first.
"""

from mcmcdiag.verdict.causes import funnel, improper, length, modes, ridge, settings, start, wall

CAUSES = (
    start.shared_seed,
    start.unadapted,
    settings.lowered_depth,
    improper.find,
    start.burn_in,
    wall.find,
    modes.find,
    funnel.find,
    wall.at_zero,
    ridge.find,
    start.unsettled,
    settings.large_steps,
    settings.short_trees,
    length.find,
)
