"""One ingest: which logs need reading, and the account of what came of them."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from esqac import progress
from esqac.errors import EsqacError
from esqac.logs import Log, LogOptions
from esqac.logs.cluster import ClusterLog, Index, is_in_cluster
from esqac.logs.columns import Reading, shown
from esqac.logs.files import find_files
from esqac.logs.objects import LogObject, find_objects
from esqac.logs.times import AmbiguousDateError
from esqac.settings import bucket_url
from esqac.store.ages import newest_real_day
from esqac.store.disk import Disk
from esqac.store.documents import indexes_of, take_index
from esqac.store.draft import Draft
from esqac.store.forgetting import Tombstones
from esqac.store.intake import Intake, Outcome
from esqac.store.ledger import Entry, Ledger
from esqac.store.manifest import Manifest
from esqac.store.receipts import IngestReport
from esqac.store.rejects import KEPT_FILES, keep_rejects
from esqac.store.versions import take_file

if TYPE_CHECKING:
    import pandas as pd

_Source: TypeAlias = "Path | LogObject | pd.DataFrame | tuple[ClusterLog, Index]"


def ingest(draft: Draft, logs: Sequence[Log], given: LogOptions, replacing: bool) -> IngestReport:
    disk, before = draft.disk, draft.before
    reading = Reading(given, LogOptions.from_dict(before.options))
    timezone = _check_timezone(before, reading, disk.place())
    found = list(_expand(logs, disk))
    key, key_check = disk.hash_key(before)
    ledger = Ledger.load(disk, before)
    intake = Intake(draft, reading, key, Tombstones.load(disk, before), replacing, len(found))

    with progress.step("Reading logs", total=len(found)) as advance:
        results = list(_take_all(intake, ledger, found, advance))
        outcomes = [result for result in results if isinstance(result, Outcome)]
        unchanged = [result for result in results if isinstance(result, Entry)]
        if not unchanged and not any(o.tally.good or o.continues for o in outcomes):
            raise _empty(outcomes)
        rows_replaced = intake.keep_replaced()

        tallies = [outcome.tally for outcome in outcomes]
        rejects = keep_rejects(disk, tallies, newest_real_day(draft.days) or date.today())
        after = draft.commit(
            replace(
                before,
                key_check=key_check,
                options=intake.reading.options.to_dict(),
                zoned=before.zoned or any(tally.zoned for tally in tallies),
                ledger=ledger.save(disk) or before.ledger,
                rejects=(*before.rejects, *filter(None, [rejects]))[-KEPT_FILES:],
            )
        )

    days = [day for outcome in outcomes for day in outcome.days]
    days += [date.fromisoformat(day) for entry in unchanged for day in entry.days]
    return IngestReport(
        logs=len(found),
        logs_unchanged=len(unchanged),
        rows_read=sum(tally.rows for tally in tallies),
        searches_added=max(0, after.searches - before.searches + rows_replaced),
        rows_known=sum(o.known for o in outcomes) + sum(entry.rows for entry in unchanged),
        rejected=dict(sum((tally.reasons for tally in tallies), Counter[str]())),
        rejects_path=disk.place(rejects) if rejects else None,
        timezone=timezone,
        first_day=min(days, default=None),
        last_day=max(days, default=None),
        rows_replaced=rows_replaced,
        rows_forgotten=sum(outcome.forgotten for outcome in outcomes),
        changed=after.revision != before.revision,
        notes=tuple(_notes(outcomes, intake)),
    )


def _expand(logs: Sequence[Log], disk: Disk) -> Iterator[_Source]:
    if not logs:
        raise EsqacError("No log was given.\nGive a file, a folder or a glob.")
    for log in logs:
        if isinstance(log, ClusterLog):
            yield from indexes_of(log)
        elif is_in_cluster(log):
            raise EsqacError(f"{log} needs a cluster to be read from.\nGive it to `esqac.ingest`.")
        elif isinstance(log, str | os.PathLike):
            url = bucket_url(log)
            yield from find_objects(url, str(disk.place())) if url else find_files(log, disk.root)
        elif hasattr(log, "iloc") and hasattr(log, "columns"):
            yield log
        else:
            raise EsqacError(
                f"A {type(log).__name__} is not a log.\nGive a path or a pandas DataFrame."
            )


def _check_timezone(before: Manifest, reading: Reading, store: object) -> str:
    was, now = reading.remembered.timezone or "UTC", reading.options.timezone or "UTC"
    if before.zoned and now != was:
        raise EsqacError(
            f"The searches in {store} were cut into days in {was}, not {now}.\n"
            "Leave out --timezone, or ingest all the logs into a new --store."
        )
    return now


def _take_all(
    intake: Intake,
    ledger: Ledger,
    logs: Sequence[_Source],
    advance: Callable[[int], None],
) -> Iterator[Outcome | Entry]:
    """Take each log. One with ambiguous dates waits for the others to show how theirs read."""
    waiting = []
    for log in logs:
        try:
            result = _take(intake, ledger, log)
        except AmbiguousDateError:
            waiting.append(log)
            continue
        remembered = intake.reading.remembered
        if isinstance(result, Outcome) and (order := result.tally.date_order):
            learned = replace(remembered, date_format=order)
            intake.reading = replace(intake.reading, remembered=learned)
        advance(1)
        yield result
    for log in waiting:
        yield _take(intake, ledger, log)
        advance(1)


def _take(intake: Intake, ledger: Ledger, log: _Source) -> Outcome | Entry:
    if isinstance(log, Path | LogObject):
        return take_file(intake, ledger, log)
    if isinstance(log, tuple):
        return take_index(intake, ledger, *log)
    return intake.take(log, ledger.next_log(), ())


def _empty(outcomes: Sequence[Outcome]) -> EsqacError:
    reasons = sum((outcome.tally.reasons for outcome in outcomes), Counter[str]())
    logs = outcomes[0].tally.log + f" (like the {len(outcomes) - 1} after it)" * (len(outcomes) > 1)
    if not reasons:
        return EsqacError(
            f"{logs} is empty: it has no searches.\nGive a log with at least one row."
        )
    why = ", ".join(f"{reason}: {rows:,}" for reason, rows in reasons.most_common())
    return EsqacError(
        f"{logs} has no searches that can be used ({why}).\n"
        "Check that --column names the right columns."
    )


def _notes(outcomes: Sequence[Outcome], intake: Intake) -> Iterator[str]:
    """What esqac decided by itself, and a user may want to overrule."""
    given = intake.reading.given
    for column, logs in intake.lacking.items():
        others = f" and {len(logs) - 1:,} more" * (len(logs) > 1)
        yield f'No "{given.columns[column]}" column in {logs[0]}{others}.'
    for order in sorted({outcome.tally.date_order or "" for outcome in outcomes} - {""}):
        yield f"Dates were read {order}, as some of them must be."
    encodings = {outcome.tally.encoding for outcome in outcomes} - {None, "utf-8", given.encoding}
    if encodings:
        yield f"Read as {', '.join(sorted(map(str, encodings)))} (--encoding names another)."
    unused = list(dict.fromkeys(name for outcome in outcomes for name in outcome.tally.unused))
    if unused:
        names = ", ".join(map(shown, unused[:8])) + ", ..." * (len(unused) > 8)
        yield f"Columns not used: {names} (--column maps one)."
    if rows := sum(outcome.expired for outcome in outcomes):
        yield (
            f"Left out {rows:,} row{'s' * (rows > 1)} from before {intake.draft.before.horizon}, "
            "the first day that --keep-days keeps. --replace takes them."
        )
    if days := sum(outcome.settled for outcome in outcomes):
        yield (
            f"{days:,} thinned day{'s' * (days > 1)} kept the earlier reading of these logs. "
            "--replace reads them afresh."
        )
    if days := sum(outcome.beside_others for outcome in outcomes):
        yield (
            f"Counts were added to those of other logs on {days:,} day{'s' * (days > 1)}. "
            "If this is a corrected export, give it again with --replace."
        )
