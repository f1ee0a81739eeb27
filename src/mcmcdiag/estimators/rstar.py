"""R* (Lambert and Vehtari 2022): how well a classifier tells the half-chains apart."""

import numpy as np

from mcmcdiag.engine.arrays import Floats

_HELD_OUT = 0.3
_N_TREES, _LEAF = 100, 5


def rstar(halves: Floats, seed: int, workers: int) -> float:
    """The number of half-chains times the held-out accuracy, from (half-chain, draw, feature).

    The end of each half-chain is held out. A random split would leak through autocorrelation.
    """
    try:
        from sklearn.ensemble import RandomForestClassifier
    except ImportError as error:
        raise ImportError("rstar needs the extra 'rstar': pip install scikit-learn.") from error

    def labelled(part: Floats) -> tuple[Floats, Floats]:
        return part.reshape(-1, part.shape[-1]), np.repeat(np.arange(len(part)), part.shape[1])

    n_learned = int(halves.shape[1] * (1 - _HELD_OUT))
    forest = RandomForestClassifier(
        _N_TREES, min_samples_leaf=_LEAF, random_state=seed, n_jobs=workers
    )
    forest.fit(*labelled(halves[:, :n_learned]))
    forest.set_params(n_jobs=1)  # threads would add the trees' votes in any order
    return float(len(halves) * forest.score(*labelled(halves[:, n_learned:])))
