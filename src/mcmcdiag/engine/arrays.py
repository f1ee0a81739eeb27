"""Names for the kinds of array that the core passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Flags = NDArray[np.bool_]
type Codes = NDArray[np.int8]
type Integers = NDArray[np.int64]
type Positions = NDArray[np.uint32]
type Words = NDArray[np.uint64]
type AnyArray = NDArray[Any]
