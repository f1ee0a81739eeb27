"""The loops that NumPy cannot vectorise, each compiled by Numba when it is first used.

Their signatures are fixed, so no dtype or layout compiles anything new. A loop calls helpers of
its own file only, because Numba's disk cache does not notice a change in another.
"""

import threading
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcmcdiag.engine.loops.bits import correlate_bits as correlate_bits
    from mcmcdiag.engine.loops.bits import pack_bits as pack_bits
    from mcmcdiag.engine.loops.estimators import geyer_time as geyer_time
    from mcmcdiag.engine.loops.estimators import sum_logs as sum_logs
    from mcmcdiag.engine.loops.estimators import variances as variances
    from mcmcdiag.engine.loops.lags import add_power as add_power
    from mcmcdiag.engine.loops.lags import centre_rows as centre_rows
    from mcmcdiag.engine.loops.lags import correlate as correlate
    from mcmcdiag.engine.loops.lags import moments as moments
    from mcmcdiag.engine.loops.lags import square_deviations as square_deviations
    from mcmcdiag.engine.loops.ranks import fold_scores as fold_scores
    from mcmcdiag.engine.loops.ranks import keep_positions as keep_positions
    from mcmcdiag.engine.loops.ranks import rank_scores as rank_scores
    from mcmcdiag.engine.loops.ranks import sort as sort
    from mcmcdiag.engine.loops.transpose import extremes as extremes
    from mcmcdiag.engine.loops.transpose import gather as gather
    from mcmcdiag.engine.loops.transpose import gather_float32 as gather_float32
else:

    def __getattr__(name: str) -> Any:
        if not name.startswith("_"):
            for module in ("transpose", "ranks", "lags", "bits", "estimators"):
                loop = getattr(import_module(f"{__name__}.{module}"), name, None)
                if hasattr(loop, "compiled"):
                    with _compiling:
                        return globals().get(name) or globals().setdefault(name, loop.compiled())
        raise AttributeError(name)


_compiling = threading.Lock()
