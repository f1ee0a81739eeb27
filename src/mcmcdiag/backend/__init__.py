"""Make ArviZ's own functions run on this engine."""

from importlib.metadata import version
from typing import Self

from packaging.version import Version

_SETTING = "stats.module"
_OLDEST_STATS = "1.3.2"
"""Earlier ones have another MCSE of the sd, so the backend would change their results."""


class arviz_backend:
    """Install mcmcdiag as ArviZ 1.x's statistics backend, for good or inside a ``with`` block.

    ``az.rhat``, ``az.ess``, ``az.mcse``, ``az.summary``, ``az.diagnose``, ArviZ's plots of them and
    PyMC's checks after sampling then give the same results, faster. Whatever mcmcdiag does not
    compute, or would give as NaN, is still computed by ArviZ.

    Raises
    ------
    ImportError
        On ArviZ 0.x, which has no backends, and on arviz-stats before 1.3.2.
    """

    def __init__(self) -> None:
        if (installed := version("arviz")).startswith("0."):
            raise ImportError(
                f"arviz_backend() needs ArviZ 1.x, and so Python 3.12 or later; this is ArviZ "
                f"{installed}. mcmcdiag's own functions work with both."
            )
        if Version(installed := version("arviz-stats")) < Version(_OLDEST_STATS):
            raise ImportError(
                f"arviz_backend() needs arviz-stats {_OLDEST_STATS} or later, not {installed}. "
                "Run pip install --upgrade arviz arviz-stats."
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
