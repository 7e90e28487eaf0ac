"""How the area and the genre signal are held."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class ContextSignal:
    """The area or the genre signal: one entry for each suggestion and name with a level above 0.

    Entries are sorted by suggestion, then by name.
    """

    names: tuple[str, ...]
    """Each area or genre in its commonest spelling. No two have the same `context_key`."""
    suggestion: NDArray[np.int32]
    name: NDArray[np.int32]
    """Positions in `names`."""
    level: NDArray[np.uint8]
    count: NDArray[np.float32]
