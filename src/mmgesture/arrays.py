"""Array types. Axes are named where the arrays are used."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Words = NDArray[np.int16]
Floats = NDArray[np.floating[Any]]
Complexes = NDArray[np.complexfloating[Any, Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Array = NDArray[Any]
