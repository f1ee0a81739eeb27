"""The rules, from root causes to their symptoms. The first to fail a fit leads its report."""

from mcmcdiag.verdict.rules import (
    copies,
    divergences,
    efficiency,
    joint,
    mixing,
    modes,
    ridge,
    sampler,
    start,
    stuck,
    tails,
    unjudged,
)

RULES = (
    unjudged.RULE,
    copies.RULE,
    start.RULE,
    modes.RULE,
    ridge.RULE,
    divergences.RULE,
    stuck.RULE,
    start.FAR_END,
    sampler.RULE,
    mixing.RULE,
    joint.RULE,
    efficiency.RULE,
    tails.RULE,
)
