"""One log's rows, sorted into days in a scratch file until it is known which are new."""

import threading
from collections.abc import Iterator
from datetime import date
from itertools import pairwise
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from esqac.store.parts import filled_columns, joined

_GROUP_ROWS = 1 << 18


class Staging:
    def __init__(self, file: BinaryIO) -> None:
        self.columns: set[str] = {"query"}
        """Those that have a value in any row."""
        self.days: dict[date, list[tuple[pa.Schema, int, int]]] = {}
        self._file = file
        self._turn = threading.Lock()

    def add(self, rows: pa.Table) -> None:
        if not len(rows):
            return
        self.columns.update(filled_columns(rows))
        days = rows["time"].to_numpy().view(np.int64) // (86_400 * 10**6)
        if (days[1:] < days[:-1]).any():
            # Days from 1970 fit 16 bits, for which NumPy has a radix sort.
            order = np.argsort(days.astype(np.uint16), kind="stable")
            rows, days = rows.take(order), days[order]
        batch = rows.combine_chunks().to_batches()[0]
        schema = batch.schema
        edges = [0, *(np.flatnonzero(np.diff(days)) + 1).tolist(), len(days)]
        for start, end in pairwise(edges):
            data = batch[start:end].serialize()
            day = np.datetime64(int(days[start]), "D").item()
            self.days.setdefault(day, []).append((schema, self._file.tell(), data.size))
            self._file.write(data)

    def groups(self, day: date) -> Iterator[pa.Table]:
        """The day's rows in the log's order, a row group at a time."""
        held: list[pa.Table] = []
        for schema, start, size in self.days[day]:
            with self._turn:
                self._file.seek(start)
                data = self._file.read(size)
            held.append(pa.table(pa.ipc.read_record_batch(pa.py_buffer(data), schema)))
            if sum(map(len, held)) >= _GROUP_ROWS:
                yield pa.concat_tables(held, promote_options="default")
                held = []
        if held:
            yield pa.concat_tables(held, promote_options="default")

    def rows(self, day: date) -> pa.Table:
        return joined(self.groups(day)).drop_columns(["stream", "log"])
