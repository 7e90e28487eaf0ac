"""Finds the clients that search as no person does."""

import numpy as np
from numpy.typing import NDArray

from esqac.vocabulary.rows import BOT, KNOWN, PASSED

REPEATS = 100
"""Times in a day that only a program sends one query from one context."""

CRAWL = 1000
CRAWL_MINUTES = 600
"""A crawler sends CRAWL searches in a day, in this many different minutes."""


def bot_flags(
    rows: NDArray[np.void],
    seconds: NDArray[np.float64],
    spelling: NDArray[np.integer],
    clients: NDArray[np.integer],
) -> NDArray[np.uint16]:
    """BOT for all that a bot searched on a day. Each client's day lies together, in order.

    `clients` is the number of all clients on each day.
    """
    flags = np.zeros(len(rows), np.uint16)
    known = np.flatnonzero(rows["flags"] & (KNOWN | PASSED) == KNOWN)
    day = rows["day"][known]
    keys = day.astype(np.int64) << 32 | rows["client"][known]
    firsts = np.diff(keys, prepend=-1) != 0
    visit = np.cumsum(firsts) - 1
    sizes = np.bincount(visit)
    busy = (sizes >= REPEATS)[visit]
    if not busy.any():
        return flags

    at, visit = known[busy], visit[busy]
    searches = np.stack([visit, spelling[at], rows["area"][at], rows["genre"][at]])
    searches = searches[:, np.lexsort(searches)]
    repeated = (searches[:, REPEATS - 1 :] == searches[:, : 1 - REPEATS]).all(axis=0)
    is_bot = np.zeros(len(sizes), np.bool_)
    is_bot[searches[0, REPEATS - 1 :][repeated]] = True

    minutes = np.bincount(visit, np.diff(seconds[at] // 60, prepend=-1) != 0, len(sizes))
    # Where every client is this busy, the ids are those of gateways or of whole offices.
    exceptional = 2 * np.bincount(day[firsts], sizes >= REPEATS, len(clients)) < clients
    is_bot |= (sizes >= CRAWL) & (minutes >= CRAWL_MINUTES) & exceptional[day[firsts]]
    flags[at[is_bot[visit]]] = BOT
    return flags
