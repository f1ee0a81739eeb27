"""Make ArviZ's own functions run on this engine."""

from importlib.metadata import version
from typing import Self

_SETTING = "stats.module"


class arviz_backend:
    """Install mcmcdiag as ArviZ 1.x's statistics backend, for good or inside a ``with`` block.

    ``az.rhat``, ``az.ess``, ``az.mcse``, ``az.summary``, ``az.diagnose``, ArviZ's plots of them and
    PyMC's checks after sampling then give the same results, faster. Whatever mcmcdiag does not
    compute, or would give as NaN, is still computed by ArviZ.

    Raises
    ------
    ImportError
        On ArviZ 0.x, which has no backends.
    """

    def __init__(self) -> None:
        if (installed := version("arviz")).startswith("0."):
            raise ImportError(
                f"arviz_backend() needs ArviZ 1.x, and so Python 3.12 or later; this is ArviZ "
                f"{installed}. mcmcdiag's own functions work with both."
            )
        from arviz_base import rcParams

        from mcmcdiag.backend.statistics import Backend

        self._settings = rcParams
        self._earlier = rcParams[_SETTING]
        rcParams[_SETTING] = Backend()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._settings[_SETTING] = self._earlier
