"""Make ArviZ's own functions run on this engine."""

from typing import Self

_SETTING = "stats.module"


class arviz_backend:
    """Install mcmcdiag as ArviZ's statistics backend, for good or inside a ``with`` block.

    ``az.rhat``, ``az.ess``, ``az.mcse``, ``az.summary``, ``az.diagnose``, ArviZ's plots of them and
    PyMC's checks after sampling then give the same results, faster. Whatever mcmcdiag does not
    compute, or would give as NaN, is still computed by ArviZ.
    """

    def __init__(self) -> None:
        from arviz_base import rcParams

        from mcmcdiag.backend.statistics import Backend

        self._settings = rcParams
        self._earlier = rcParams[_SETTING]
        rcParams[_SETTING] = Backend()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._settings[_SETTING] = self._earlier
