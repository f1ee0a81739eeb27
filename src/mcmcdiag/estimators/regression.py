"""What a linear regression leaves unexplained."""

import numpy as np

from mcmcdiag.engine.arrays import Floats

_RIDGE = 1e-12
"""Lets predictors be exact sums of each other, and leaves about this share of a variance."""


def residuals(responses: Floats, predictors: Floats) -> Floats:
    """Of each row of (response, draw), given a constant and the rows of (predictor, draw)."""
    responses, predictors = (x - x.mean(-1, keepdims=True) for x in (responses, predictors))
    predictors = np.nan_to_num(predictors / np.linalg.vector_norm(predictors, axis=-1)[:, None])
    # Not as matrix products, for which BLAS would wake its threads.
    products = np.vecdot(predictors[:, None], predictors) + _RIDGE * np.eye(len(predictors))
    weights = np.linalg.solve(products, np.vecdot(predictors[:, None], responses))
    return np.asarray(responses - np.einsum("ij,ik->jk", weights, predictors))
