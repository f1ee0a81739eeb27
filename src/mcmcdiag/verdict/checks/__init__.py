"""The checks, which decide the verdict. Each stands alone, and asks no other what it found."""

from mcmcdiag.verdict.checks import (
    completeness,
    copies,
    divergences,
    efficiency,
    excursions,
    joint,
    layout,
    mixing,
    sampler,
    separation,
    stuck,
    tails,
)

CHECKS = (
    layout.CHECK,
    completeness.OF_THE_RUN,
    completeness.OF_CELLS,
    copies.CHECK,
    separation.CHECK,
    divergences.CHECK,
    stuck.CHECK,
    sampler.CHECK,
    mixing.CHECK,
    joint.CHECK,
    excursions.CHECK,
    efficiency.CHECK,
    mixing.OF_THE_LOG_DENSITY,
)
"""Their findings are listed in this order."""

REMARKS = (mixing.REMARK, efficiency.REMARK, tails.REMARK)
"""Notes that mean something only if no check has failed."""
