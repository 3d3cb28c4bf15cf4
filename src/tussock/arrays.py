"""Names for the array types that cross package borders."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

UNLABELLED = -1
"""The class index, and the region index, of a pixel that has no label."""
