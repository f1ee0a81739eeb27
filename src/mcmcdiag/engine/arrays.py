"""Names for the kinds of array that the core passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Codes: TypeAlias = NDArray[np.int8]
Integers: TypeAlias = NDArray[np.int64]
Positions: TypeAlias = NDArray[np.uint32]
Words: TypeAlias = NDArray[np.uint64]
AnyArray: TypeAlias = NDArray[Any]
