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

from esqac.errors import EngineError, EsqacError
from esqac.logs.columns import MissingColumnError, Reading
from esqac.logs.files import LogFile
from esqac.logs.reader import Tally, read_log
from esqac.store.draft import Draft
from esqac.store.forgetting import Tombstones
from esqac.store.likeness import Evidence, same_stream
from esqac.store.manifest import DOCUMENTS, ORIGIN, Day, Part
from esqac.store.marks import find_marked
from esqac.store.overlap import find_known, pairs
from esqac.store.parts import read_parts, write_parts
from esqac.store.staging import Staging
from esqac.store.tails import Trail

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
    continues: bool = False
    """Only the log's end was read, which may well hold no search."""
    expired: int = 0
    """Rows from before the days that retention keeps."""
    settled: int = 0
    """Thinned days, which kept their earlier reading of this log."""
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
    _merging: int = 0
    """The last log that was read to its end, and so may have changed the draft."""

    def take(
        self,
        log: "LogFile | pd.DataFrame",
        number: int,
        kin: Collection[int],
        reread: Collection[int] = (),
        trail: Trail | None = None,
    ) -> Outcome:
        """Add the new rows of `log`. `kin` are the streams that it is known to continue.

        `reread` are its earlier readings under other options, which give way on the days it has.
        """
        with tempfile.TemporaryFile(dir=self.draft.scratch) as file:
            staging = Staging(file)
            forgotten = 0

            def stage(rows: pa.Table) -> None:
                nonlocal forgotten
                rows = trail.follow(rows) if trail else rows
                covered = self.tombstones.cover(rows)
                forgotten += covered.true_count
                staging.add(rows.filter(pc.invert(covered)) if covered.true_count else rows)

            tally = self._read(log, stage)
            self._merging = number
            outcome = Outcome(tally, [], sorted(staging.days), forgotten=forgotten)
            days = [day for day in outcome.days if self._make_way(staging, day, reread, outcome)]
            shared = [day for day in days if any(self._stored(day))]
            related = {*kin, *self._related(staging, shared)}
            own = (
                DOCUMENTS
                if "document" in staging.columns
                else min(related - {DOCUMENTS} or [number])
            )
            outcome.streams = [own, *sorted(related - {own})]
            for day in shared:
                self._merge(staging, day, number, outcome)

            def write(day: date) -> tuple[Part, ...]:
                groups = (_with_origin(rows, own, number) for rows in staging.groups(day))
                return write_parts(self.draft.disk, day, groups, [*staging.columns, *ORIGIN])

            untouched = sorted(set(days) - set(shared))
            with ThreadPoolExecutor(3) as pool:
                for day, parts in zip(untouched, pool.map(write, untouched), strict=True):
                    self.draft.append(day, parts)
            return outcome

    def attempt(self, number: int, reading: Reading, take: Callable[[], Outcome]) -> Outcome | None:
        """Take only the end of a log. None, with the draft as it was, if that cannot be read alone.

        One bad row may be too many among a few, for instance: then the whole log has to decide.
        """
        usual, self.reading = self.reading, reading
        try:
            return take()
        except EsqacError as error:
            if self._merging == number or isinstance(error, EngineError):
                raise
            return None
        finally:
            self.reading = usual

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

    def _make_way(
        self, staging: Staging, day: date, reread: Collection[int], outcome: Outcome
    ) -> bool:
        """Clear what the log takes the place of on a day. False if the day is closed to it."""
        stored = self.draft.day(day)
        if self.replacing:
            if day not in self.cleared:
                self.draft.days[day] = Day(
                    stored.revision, replaced=stored.replaced, marks=stored.marks
                )
                self.cleared.add(day)
        elif day.isoformat() < (self.draft.before.horizon or ""):
            outcome.expired += sum(map(len, staging.groups(day)))
            return False
        elif reread:
            logs = pa.array(reread, pa.int32())
            if pc.any(pc.is_in(read_parts(self.draft.disk, stored.marks)["log"], logs)).as_py():
                outcome.known += sum(map(len, staging.groups(day)))
                outcome.settled += 1
                return False
            self.draft.remove(day, lambda rows: pc.is_in(rows["log"], logs))
        return True

    def _stored(self, day: date) -> tuple[tuple[Part, ...], ...]:
        """The day's rows; its replaced rows and marks, which only replacing in turn overrules."""
        stored = self.draft.day(day)
        return (
            (stored.rows, (), ())
            if self.replacing
            else (stored.rows, stored.replaced, stored.marks)
        )

    def _related(self, staging: Staging, days: list[date]) -> list[int]:
        evidence: dict[int, list[Evidence]] = {}
        for day in days:
            if not any(self._stored(day)[:2]):
                continue
            new = staging.rows(day)
            for parts in self._stored(day)[:2]:
                for pair in pairs(new, staging.columns, read_parts(self.draft.disk, parts)):
                    evidence.setdefault(pair.stream, []).append(pair.evidence())
        return [stream for stream, found in evidence.items() if same_stream(found)]

    def _merge(self, staging: Staging, day: date, number: int, outcome: Outcome) -> None:
        new = staging.rows(day)
        stored, replaced, marks = (
            read_parts(self.draft.disk, parts) for parts in self._stored(day)
        )
        if len(marks):
            marked = find_marked(new, marks, outcome.streams)
            outcome.known += int(marked.sum())
            new = new.filter(~marked)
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
        own = outcome.streams[0]
        stream = own if own == DOCUMENTS else min(set(present) - {DOCUMENTS} or [own])
        fresh = _with_origin(new.filter(~known), stream, number)
        self.draft.append(
            day, write_parts(self.draft.disk, day, [fresh], [*staging.columns, *ORIGIN])
        )


def _with_origin(rows: pa.Table, stream: int, log: int) -> pa.Table:
    for name, number in (("stream", stream), ("log", log)):
        rows = rows.append_column(name, pa.array(np.full(len(rows), number, np.int32)))
    return rows
