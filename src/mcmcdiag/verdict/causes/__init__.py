"""Why a fit fails, and what to change. A cause never alters the verdict.

The first that has its evidence is the cause. One sick variable can show several, so the order
matters: an improper direction also looks like a far start, and a wall or modes like a funnel.
"""

from mcmcdiag.verdict.causes import funnel, improper, length, modes, ridge, settings, start, wall

CAUSES = (
    start.shared_seed,
    improper.find,
    start.burn_in,
    wall.find,
    modes.find,
    funnel.find,
    wall.at_zero,
    ridge.find,
    start.short_warmup,
    settings.large_steps,
    settings.short_trees,
    length.find,
)
