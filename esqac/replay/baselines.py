"""Most popular completion: by the searches of all time, or of the last few periods."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from esqac.replay.keystrokes import Ranks, Trials
from esqac.replay.matches import Matches
from esqac.settings import DEFAULT_SIZE
from esqac.snapshot.counting import Counting
from esqac.vocabulary.history import History
from esqac.vocabulary.tally import Measure, Sum, tally

ALL_TIME, BEST_WINDOW, WINDOW_BY_LENGTH = BASELINES = ("MPC-ALL", "MPC-R", "O-MPC-R")

WINDOWS = (None, 28, 14, 7, 4, 2, 1)
"""In periods. None is all time, which is first and so wins where windows do equally well."""


def window_counts(history: History, counting: Counting) -> NDArray[np.float32]:
    """Each suggestion's searches in each of `WINDOWS`, counted as the signals count them."""
    ages, vocabulary = counting.calendar.ages, counting.vocabulary
    sums: dict[str, Sum] = {
        str(window): (Measure.SEARCHES, 1.0 * (ages < (window or np.inf))) for window in WINDOWS
    }
    groups = (vocabulary.suggestion, len(vocabulary.shown))
    counted = tally(history.searches, *groups, counting.floor, sums)
    return np.column_stack(list(counted.sums.values()))


def popular_ranks(
    counts: NDArray[np.float32], by_text: NDArray[np.intp], trials: Trials, matches: Matches
) -> Ranks:
    """For each column of `counts`, each trial's rank.

    Better kinds of match come first, as in a profile. Ties go to the higher count in the first
    column, and then to the lower `by_text`.
    """
    standing = np.empty(len(counts), np.int64)
    standing[np.lexsort((-by_text, counts[:, 0]))] = np.arange(len(counts))
    # The bits of a float that is not negative sort as it does.
    merit = np.abs(counts, dtype=np.float32).view(np.int32).astype(np.int64, order="C")
    merit <<= 28
    merit |= standing[:, None]
    ranks: Ranks = _ranks(matches, merit, trials.first, trials.target)
    return ranks


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _ranks(matches: Any, merit: Any, first_trial: Any, target: Any) -> Any:
    columns = merit.shape[1]
    ranks = np.zeros((columns, len(target)), np.int8)
    met_under, kinds = np.full(len(merit), -1, np.int32), np.zeros(len(merit), np.int8)
    top = np.empty((columns, DEFAULT_SIZE), np.int64)
    for prefix in range(len(first_trial) - 1):
        top[:] = -1
        for kind in (4, 2, 1):
            for lookup in range(matches.first[prefix], matches.first[prefix + 1]):
                if matches.kind[lookup] != kind or top[0, -1] >> 59 > kind:
                    continue
                for owner in matches.owner[matches.begin[lookup] : matches.end[lookup]]:
                    if met_under[owner] == prefix:
                        continue
                    met_under[owner], kinds[owner] = prefix, kind
                    for column in range(columns):
                        value, place = kind << 59 | merit[owner, column], DEFAULT_SIZE
                        while place and top[column, place - 1] < value:
                            if place < DEFAULT_SIZE:
                                top[column, place] = top[column, place - 1]
                            place -= 1
                            top[column, place] = value
        for trial in range(first_trial[prefix], first_trial[prefix + 1]):
            wanted = target[trial]
            for column in range(columns if met_under[wanted] == prefix else 0):
                for place in range(DEFAULT_SIZE):
                    if top[column, place] == np.int64(kinds[wanted]) << 59 | merit[wanted, column]:
                        ranks[column, trial] = place + 1
    return ranks
