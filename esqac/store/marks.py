"""What is left of a thinned day's rows, to recognise them by: 32 bits of a hash for each."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa

from esqac.logs.cells import select
from esqac.store.likeness import NO_COINCIDENCE, Mask, paired
from esqac.store.parts import with_columns

MARK = """
    ('0x' || left(md5(concat_ws('|', epoch_us(time), query, coalesce("user", session, search),
                                clicked IS NULL, round("count")::HUGEINT)), 8))::UINTEGER"""
"""Stores depend on this never changing."""

MARKED = ("time", "query", "user", "session", "search", "clicked", "count")

_NEARLY_ALL = 0.9


def find_marked(new: pa.Table, marks: pa.Table, kin: Collection[int]) -> Mask:
    """Which of a day's new rows were there before it was thinned. `kin` as in `find_known`."""
    found = select(
        f"""
        SELECT {MARK} AS mark, epoch_us(time) AS moment, search IS NOT NULL
            OR (coalesce("user", session) IS NOT NULL AND moment % 86400000000 != 0) AS unique
        FROM cells
        """,
        with_columns(new, MARKED),
    )
    ours, time, unique = (column.to_numpy() for column in found.columns)
    streams, stored = marks["stream"].to_numpy(), marks["mark"].to_numpy()
    known = np.zeros(len(new), bool)
    for stream in np.unique(streams):
        theirs, left = stored[streams == stream], np.flatnonzero(~known)
        met = paired(ours[left], theirs)
        related = stream in kin or _same_log(met, time[left], len(theirs))
        known[left[met if related else met & unique[left]]] = True
    return known


def _same_log(met: Mask, time: np.ndarray, stored: int) -> bool:
    """Whether one log holds the other, or they agree for a span of hours: chance does neither."""
    if met.sum() >= _NEARLY_ALL * min(len(met), stored):
        return True
    if len(np.unique(time[met])) < NO_COINCIDENCE:
        return False
    span = (time >= time[met].min()) & (time <= time[met].max())
    return bool(met[span].mean() >= _NEARLY_ALL)
