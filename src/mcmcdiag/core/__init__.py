"""The statistics, on plain arrays: ``(cell, chain, draw) -> (value, reason)``.

A diagnostic is a transform of the draws (`draws`) put through one estimator (`rhat`, `ess`).
"""
