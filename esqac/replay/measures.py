"""The measures. Each is a ratio of two sums over searches, so any slice of them has one too."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from esqac.replay.keystrokes import Ranks
from esqac.settings import DEFAULT_SIZE

LONGEST = 5
"""The characters of each search over which lists are judged, unless another number is given."""

FOLLOWED = 20
"""The characters of each search that are typed to find the keystrokes saved."""

_PLACES = np.arange(DEFAULT_SIZE + 1)
_RECIPROCAL = np.append(0, 1 / _PLACES[1:])


class Points(NamedTuple):
    """By search."""

    got: NDArray[np.float64]
    possible: NDArray[np.float64]

    @property
    def ratio(self) -> float:
        return float(self.got.sum() / self.possible.sum()) if self.possible.any() else np.nan


Measure = Callable[[Ranks, pd.DataFrame, slice], Points]
"""From the rank at each character of each search, the searches, and the characters to judge."""


def _mean_over_keystrokes(worth: NDArray[np.floating], weight: str = "weight") -> Measure:
    def measure(ranks: Ranks, searches: pd.DataFrame, judged: slice) -> Points:
        typed = searches["length"].to_numpy().clip(judged.start, judged.stop) - judged.start
        weights = searches[weight].to_numpy()
        return Points(np.einsum("ij,i->i", worth[ranks[:, judged]], weights), typed * weights)

    return measure


def _success(at: int) -> Measure:
    return _mean_over_keystrokes(np.asarray((_PLACES >= 1) & (at >= _PLACES), np.float64))


def keystrokes_saved(ranks: Ranks, searches: pd.DataFrame, judged: slice) -> Points:
    """The share of characters left untyped by people who take their query once it is listed.

    Taking it costs one keystroke.
    """
    listed, lengths = ranks > 0, searches["length"].to_numpy()
    saved = (lengths - listed.argmax(axis=1) - 2).clip(0) * listed.any(axis=1)
    weights = searches["weight"].to_numpy()
    return Points(saved * weights, lengths * weights)


def coverage(ranks: Ranks, searches: pd.DataFrame, judged: slice) -> Points:
    """The share of searches whose query could be suggested at all."""
    weights = searches["weight"].to_numpy() * (searches["length"].to_numpy() > judged.start)
    return Points(searches["covered"].to_numpy() * weights, weights)


MEASURES: dict[str, Measure] = {
    "mrr": _mean_over_keystrokes(_RECIPROCAL),
    "success_at_1": _success(1),
    "success_at_3": _success(3),
    "success_at_10": _success(10),
    "keystrokes_saved": keystrokes_saved,
    "coverage": coverage,
    "value_mrr": _mean_over_keystrokes(_RECIPROCAL, "value"),
}
