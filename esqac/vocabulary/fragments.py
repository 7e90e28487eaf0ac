"""Decides which queries are only the half-typed beginnings of others."""

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from esqac.vocabulary.spellings import Spellings

_RUNGS = 3
"""Keystrokes in a row that words alone hardly give: car, card and cards are two."""


def typed_through(
    logged: NDArray[np.float32], passed: NDArray[np.float32], mid_word: NDArray[np.float32]
) -> NDArray[np.bool_]:
    """Forms at which nobody stopped, or inside a word only the few who gave up."""
    return (passed > 0) & ((passed >= logged) | (mid_word >= 0.95 * logged))


def on_ladders(
    spellings: Spellings, shown: NDArray[np.intp], searches: NDArray[np.float32]
) -> NDArray[np.bool_]:
    """Fragments told from counts alone, for searches with no client to follow.

    Whoever types "carpet" into a site that logs keystrokes also searches "car", "carp" and
    "carpe". So a fragment lies on a ladder of such steps, and has about as many searches as the
    forms one character longer. `shown` is a spelling of each form.
    """
    forms = len(searches)
    longer = np.flatnonzero(searches > 0)
    if not len(longer):
        return np.zeros(forms, np.bool_)
    shorter = spellings.shorter[shown[longer]]
    logged = (shorter >= 0) & (shorter != longer) & (searches[shorter] > 0)
    longer, shorter = longer[logged], shorter[logged]
    texts = spellings.folded.take(shown[longer])
    onward = np.bincount(shorter, searches[longer], forms)
    new_word = np.asarray(pc.match_substring_regex(texts, " .$"), np.bool_)
    whole = np.bincount(shorter, new_word, forms) > 0

    passed_by_all = (onward > 0) & (searches >= 0.7 * onward)
    # Numbered things form ladders by nature: item 1, item 10, item 100; Pius X, Pius XI.
    rung = ~np.asarray(pc.match_substring_regex(texts, r"(\d|\b[ivx]+)$"), np.bool_)
    longer, shorter, rung = (column[passed_by_all[shorter]] for column in (longer, shorter, rung))
    below, above = np.zeros(forms, np.int8), np.zeros(forms, np.int8)
    for _ in range(2 * _RUNGS):
        below[longer] = below[shorter] + rung
        np.maximum.at(above, shorter, above[longer] + rung)
    few_stop = searches <= np.where(whole, 1.05, 1.3) * onward
    return np.asarray(passed_by_all & few_stop & (below + above >= _RUNGS), np.bool_)
