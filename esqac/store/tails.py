"""Reading a file that has grown from near its old end, instead of from the top.

Rows are compared with the store a whole day at a time. So the reading starts again at the first
row of the day on which the last one ended.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from esqac.errors import EsqacError

_DAY = 86_400 * 10**6


class LateRowError(EsqacError):
    """A new row belongs to a day whose other rows were skipped."""


@dataclass(frozen=True)
class Bookmark:
    day: int
    """The day of the last row, counted from 1970."""
    line: int
    """No row before this line is of that day or a later one."""
    rows_before: int
    last_line: int
    date_order: str | None
    """Day or month first, where the rows before showed which."""


class Trail:
    """Follows a file's good rows, from `start` if it is given, to find the next bookmark."""

    def __init__(self, start: Bookmark | None = None) -> None:
        self.start = start
        self.rows = start.rows_before if start else 0
        self._newer: list[tuple[int, int, int]] = []
        """The day, line and position of each row with a later day than all before it."""
        self._last = (0, 0)

    def follow(self, rows: pa.Table) -> pa.Table:
        """The rows, without those of the days before the start."""
        days, lines = rows["time"].to_numpy().view(np.int64) // _DAY, rows["line"].to_numpy()
        newest = self._newer[-1][0] if self._newer else 0
        rises = np.diff(np.maximum.accumulate(days).clip(min=newest), prepend=newest)
        self._newer += [
            (int(days[at]), int(lines[at]), self.rows + at) for at in np.flatnonzero(rises).tolist()
        ]
        self.rows += len(rows)
        self._last = int(days[-1]), int(lines[-1])
        if self.start is None:
            return rows
        early = days < self.start.day
        if (lines[early] >= self.start.last_line).any():
            raise LateRowError
        return rows.filter(~early)

    def bookmark(self, date_order: str | None) -> Bookmark:
        day, last_line = self._last
        _, line, rows_before = next(row for row in self._newer if row[0] >= day)
        inherited = self.start.date_order if self.start else None
        return Bookmark(day, line, rows_before, last_line, date_order or inherited)
