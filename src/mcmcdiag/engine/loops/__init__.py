"""The loops that NumPy cannot vectorise, compiled by Numba when the first one is used.

Their signatures are fixed, so no dtype or layout compiles anything new. A loop calls helpers of
its own file only, because Numba's disk cache does not notice a change in another.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcmcdiag.engine.loops.bits import correlate_bits as correlate_bits
    from mcmcdiag.engine.loops.bits import pack_bits as pack_bits
    from mcmcdiag.engine.loops.estimators import geyer_time as geyer_time
    from mcmcdiag.engine.loops.estimators import variances as variances
    from mcmcdiag.engine.loops.lags import add_power as add_power
    from mcmcdiag.engine.loops.lags import centre_rows as centre_rows
    from mcmcdiag.engine.loops.lags import correlate as correlate
    from mcmcdiag.engine.loops.lags import moments as moments
    from mcmcdiag.engine.loops.lags import square_deviations as square_deviations
    from mcmcdiag.engine.loops.ranks import fold_scores as fold_scores
    from mcmcdiag.engine.loops.ranks import keep_positions as keep_positions
    from mcmcdiag.engine.loops.ranks import mend_order as mend_order
    from mcmcdiag.engine.loops.ranks import pack_keys as pack_keys
    from mcmcdiag.engine.loops.ranks import rank_scores as rank_scores
    from mcmcdiag.engine.loops.transpose import extremes as extremes
    from mcmcdiag.engine.loops.transpose import gather as gather
else:

    def __getattr__(name: str) -> Any:
        if not name.startswith("_"):
            for module in ("transpose", "ranks", "lags", "bits", "estimators"):
                members = vars(import_module(f"{__name__}.{module}"))
                globals().update({loop: members[loop] for loop in members["__all__"]})
        if name not in globals():
            raise AttributeError(name)
        return globals()[name]
