"""Files that come again: unchanged, grown, or to be read with other options."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from esqac.errors import EsqacError
from esqac.logs.files import LogFile, look_at, stamp
from esqac.logs.objects import LogObject
from esqac.store.disk import token
from esqac.store.draft import Draft
from esqac.store.intake import Intake, Outcome
from esqac.store.ledger import Entry, Ledger
from esqac.store.tails import Bookmark, Trail


def take_file(intake: Intake, ledger: Ledger, log: Path | LogObject) -> Outcome | Entry:
    """Read a file, unless the ledger shows that it was read already: then give its entry."""
    place, stamped = (
        (str(log.resolve()), stamp(log)) if isinstance(log, Path) else (str(log), log.stamp)
    )
    same = ledger.entries.get(ledger.stamps.get((place, stamped), "")) if stamped else None
    if same and not intake.replacing and same.was_read_with(intake.reading.given):
        return same
    with _at_hand(log, intake.draft) as path:
        file = look_at(path, [entry.size for entry in ledger.entries.values()], str(log))
        return _take_version(intake, ledger, file, place, stamped)


@contextmanager
def _at_hand(log: Path | LogObject, draft: Draft) -> Iterator[Path]:
    if isinstance(log, Path):
        yield log
        return
    copy = draft.scratch / token()
    try:
        log.bucket.download(log.stored.key, copy, log.stored.tag)
        yield copy
    finally:
        copy.unlink(missing_ok=True)


def _take_version(
    intake: Intake, ledger: Ledger, file: LogFile, place: str, stamped: str | None
) -> Outcome | Entry:
    given = intake.reading.given
    same = ledger.entries.get(file.digest)
    if same and not intake.replacing and same.was_read_with(given):
        if stamped and (same.path == place or not Path(same.path).exists()):
            ledger.entries[file.digest] = replace(same, path=place, stamp=stamped)
        return same

    opening = hashlib.sha256(b"\n".join(file.head.split(b"\n")[:2])).hexdigest()[:16]
    if not (same or intake.replacing) and file.head.count(b"\n") > 2:
        for entry in ledger.entries.values():
            if entry.opening == opening and entry.was_read_with(given) and _begins(entry, file):
                return entry

    begun = [ledger.entries[digest] for digest in file.beginnings if digest in ledger.entries]
    # One equal first row under another name is as likely to be another server's.
    shorter = [entry for entry in begun if entry.path == place or entry.rows > 1]
    for entry in shorter:
        if entry.open_line and file.beginnings[entry.digest]:
            _retract(intake.draft, entry, entry.open_line)
            ledger.entries[entry.digest] = replace(entry, open_line=None)

    options, kin, reread = intake.reading.options.to_dict(), set(), []
    for entry in [] if intake.replacing else filter(None, [*shorter, same]):
        if not entry.was_read_with(given):
            _retract(intake.draft, entry)
            reread += entry.logs
            ledger.entries[entry.digest] = replace(ledger.entries[entry.digest], options=options)
        if entry is same or entry.path == place:
            kin.update(entry.streams)

    number = ledger.next_log()
    earlier = [entry for entry in shorter if entry.path == place and entry.bookmark]
    grew_from = (
        None
        if same or reread or intake.replacing
        else max(earlier, key=lambda e: e.size, default=None)
    )
    if grew_from and (taken := _take_end(intake, file, number, kin, grew_from)):
        outcome, trail = taken
    else:
        trail = Trail()
        outcome = intake.take(file, number, kin, reread, trail)
    if outcome.tally.good:
        ledger.entries[file.digest] = Entry(
            logs=[*(same.logs if same else ()), number],
            streams=outcome.streams,
            path=place,
            stamp=stamped,
            size=file.size,
            digest=file.digest,
            opening=opening,
            options=options,
            rows=trail.rows,
            days=[day.isoformat() for day in outcome.days[:1] + outcome.days[-1:]],
            open_line=outcome.tally.open_line,
            bookmark=asdict(trail.bookmark(outcome.tally.date_order)),
        )
    return outcome


def _take_end(
    intake: Intake, file: LogFile, number: int, kin: set[int], earlier: Entry
) -> tuple[Outcome, Trail] | None:
    """Read on from the bookmark of the file's `earlier` version. None if that will not do."""
    start, reading = Bookmark(**earlier.bookmark or {}), intake.reading
    trail, end = Trail(start), replace(file, first_line=start.line)
    order = start.date_order or reading.remembered.date_format
    reading = replace(reading, remembered=replace(reading.remembered, date_format=order))
    outcome = intake.attempt(number, reading, lambda: intake.take(end, number, kin, trail=trail))
    if outcome is None:
        return None
    outcome.known += start.rows_before
    outcome.days = sorted({date.fromisoformat(earlier.days[0]), *outcome.days})
    return outcome, trail


def _begins(whole: Entry, copy: LogFile) -> bool:
    """Whether `copy` is a file that was read, cut off within a line.

    No stored row would match its half row, so comparing rows would take it for another log.
    """
    if whole.size <= copy.size or not Path(whole.path).is_file():
        return False
    try:
        now = look_at(Path(whole.path), [copy.size, whole.size])
    except EsqacError:
        return False
    return now.beginnings.get(copy.digest, False) and whole.digest in (now.digest, *now.beginnings)


def _retract(draft: Draft, entry: Entry, line: int | None = None) -> None:
    """Take back the rows that a file added, or the one from `line`."""

    def unwanted(rows: pa.Table) -> pa.Array:
        added = pc.is_in(rows["log"], pa.array(entry.logs, pa.int32()))
        return added if line is None else pc.and_(added, pc.equal(rows["line"], line))

    for day in list(draft.days):
        if entry.days and entry.days[0] <= day.isoformat() <= entry.days[-1]:
            draft.remove(day, unwanted)
