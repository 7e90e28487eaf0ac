"""Taking one log into a draft, so that each of its searches counts exactly once."""

import tempfile
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import date
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from esqac.logs.columns import MissingColumnError, Reading
from esqac.logs.files import LogFile
from esqac.logs.reader import Tally, read_log
from esqac.store.draft import Draft
from esqac.store.forgetting import Tombstones
from esqac.store.likeness import Evidence, same_stream
from esqac.store.manifest import ORIGIN, Day, Part
from esqac.store.overlap import find_known, pairs
from esqac.store.parts import read_parts, write_parts
from esqac.store.staging import Staging

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Outcome:
    """What became of one log's good rows."""

    tally: Tally
    streams: list[int]
    days: list[date]
    known: int = 0
    forgotten: int = 0
    beside_others: int = 0
    """Days on which pre-aggregated rows were added to those of an unrelated log."""


@dataclass
class Intake:
    """What the logs of one ingest share."""

    draft: Draft
    reading: Reading
    key: str
    tombstones: Tombstones
    replacing: bool
    logs: int
    lacking: dict[str, list[str]] = field(default_factory=dict)
    """For a column named with --column, the logs that do not have it."""
    cleared: set[date] = field(default_factory=set)

    def take(self, log: "LogFile | pd.DataFrame", number: int, kin: Collection[int]) -> Outcome:
        """Add the new rows of `log`. `kin` are the streams that it is known to continue."""
        with tempfile.TemporaryFile(dir=self.draft.scratch) as file:
            staging = Staging(file)
            forgotten = 0

            def stage(rows: pa.Table) -> None:
                nonlocal forgotten
                covered = self.tombstones.cover(rows)
                forgotten += covered.true_count
                staging.add(rows.filter(pc.invert(covered)) if covered.true_count else rows)

            tally = self._read(log, stage)
            days = sorted(staging.days)
            if self.replacing:
                for day in set(days) - self.cleared:
                    self.draft.days[day] = replace(self.draft.day(day), rows=())
                self.cleared.update(days)
            shared = [day for day in days if any(self._stored(day))]
            streams = sorted({*kin, *self._related(staging, shared)}) or [number]
            outcome = Outcome(tally, streams, days, forgotten=forgotten)
            for day in shared:
                self._merge(staging, day, number, outcome)

            def write(day: date) -> tuple[Part, ...]:
                groups = (_with_origin(rows, streams[0], number) for rows in staging.groups(day))
                return write_parts(self.draft.disk, day, groups, [*staging.columns, *ORIGIN])

            untouched = sorted(set(days) - set(shared))
            with ThreadPoolExecutor(3) as pool:
                for day, parts in zip(untouched, pool.map(write, untouched), strict=True):
                    self.draft.append(day, parts)
            return outcome

    def keep_replaced(self) -> int:
        """Set aside the rows that were replaced by different ones, and say how many."""
        count = 0
        for day in filter(self.draft.is_changed, self.cleared):
            old = self.draft.before.days.get(day, Day())
            self.draft.days[day] = replace(self.draft.day(day), replaced=old.replaced + old.rows)
            count += sum(part.rows for part in old.counted)
        return count

    def _read(self, log: "LogFile | pd.DataFrame", stage: Callable[[pa.Table], None]) -> Tally:
        """A column named with --column must be in one of the logs, but need not be in all."""
        reading = self.reading
        lacking: list[MissingColumnError] = []
        while True:
            try:
                tally = read_log(log, reading, self.key, stage)
            except MissingColumnError as error:
                if error.column not in reading.given.columns:
                    raise next((e for e in lacking if e.column == error.column), error) from None
                if len(self.lacking.get(error.column, ())) + 1 == self.logs:
                    raise
                lacking.append(error)
                reading = reading.not_insisting_on(error.column)
            else:
                for missing in lacking:
                    self.lacking.setdefault(missing.column, []).append(tally.log)
                return tally

    def _stored(self, day: date) -> tuple[tuple[Part, ...], tuple[Part, ...]]:
        """The day's rows, and the replaced ones, which return only by replacing in turn."""
        stored = self.draft.day(day)
        return stored.rows, () if self.replacing else stored.replaced

    def _related(self, staging: Staging, days: list[date]) -> list[int]:
        evidence: dict[int, list[Evidence]] = {}
        for day in days:
            new = staging.rows(day)
            for parts in self._stored(day):
                for pair in pairs(new, staging.columns, read_parts(self.draft.disk, parts)):
                    evidence.setdefault(pair.stream, []).append(pair.evidence())
        return [stream for stream, found in evidence.items() if same_stream(found)]

    def _merge(self, staging: Staging, day: date, number: int, outcome: Outcome) -> None:
        new = staging.rows(day)
        stored, replaced = (read_parts(self.draft.disk, parts) for parts in self._stored(day))
        beside = list(pairs(new, staging.columns, stored))
        known, outdated = find_known(len(new), beside, outcome.streams)
        for pair in pairs(new, staging.columns, replaced):
            # A correction stands even against a higher count in the log that it corrected.
            known |= find_known(len(new), [replace(pair, aggregated=False)], outcome.streams)[0]
        outcome.known += int(known.sum())
        if known.all():
            return
        if outdated:
            kept = np.delete(np.arange(len(stored)), outdated)
            parts = write_parts(self.draft.disk, day, [stored.take(kept)])
            self.draft.days[day] = replace(self.draft.day(day), rows=parts)
        present = [pair.stream for pair in beside if pair.stream in outcome.streams]
        earlier = self.draft.before.days.get(day, Day()).rows and not self.replacing
        outcome.beside_others += bool(earlier and not present and "count" in staging.columns)
        fresh = _with_origin(new.filter(~known), (present or outcome.streams)[0], number)
        self.draft.append(
            day, write_parts(self.draft.disk, day, [fresh], [*staging.columns, *ORIGIN])
        )


def _with_origin(rows: pa.Table, stream: int, log: int) -> pa.Table:
    for name, number in (("stream", stream), ("log", log)):
        rows = rows.append_column(name, pa.array(np.full(len(rows), number, np.int32)))
    return rows
