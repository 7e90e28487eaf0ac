"""Taking the documents of a cluster's indexes, each once, reading on from the last time."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from esqac.errors import EsqacError
from esqac.logs.cluster import SCHEME, ClusterLog, Cursor, Index
from esqac.logs.columns import Reading
from esqac.logs.files import look_at
from esqac.store.disk import token
from esqac.store.intake import Intake, Outcome
from esqac.store.ledger import Entry, Ledger
from esqac.store.manifest import DOCUMENTS


def indexes_of(log: ClusterLog) -> Iterator[tuple[ClusterLog, Index]]:
    if not (indexes := log.indexes()):
        raise EsqacError(f"{log} is empty: it has no documents.\nCheck the pattern.")
    return ((log, index) for index in indexes)


def take_index(intake: Intake, ledger: Ledger, log: ClusterLog, index: Index) -> Outcome | Entry:
    """Read what is new in an index. Where nothing is, give its entry."""
    key, reading = f"{log} {index.uuid}", intake.reading
    entry = ledger.entries.get(key)
    goes_on = entry is not None and entry.was_read_with(reading.given) and not intake.replacing
    if entry and goes_on and not index.has_news(entry.cursor):
        return entry
    number, onward = ledger.next_log(), Cursor()

    def take(cursor: Cursor, reread: Collection[int] = ()) -> Outcome:
        copy = intake.draft.scratch / token()
        try:
            with copy.open("wb") as file:
                onward.update(log.copy(index, cursor, file))
            return intake.take(look_at(copy, name=SCHEME + index.name), number, [DOCUMENTS], reread)
        finally:
            copy.unlink(missing_ok=True)

    outcome = None
    if entry and goes_on:
        # A few new documents need not have every field that the index has.
        lenient = Reading(replace(reading.given, columns={}), reading.options)
        outcome = intake.attempt(number, lenient, lambda: take(entry.cursor))
    outcome = outcome or take({}, entry.logs if entry and not goes_on else ())
    outcome.continues = goes_on

    days = sorted([*(entry.days if entry else ()), *(day.isoformat() for day in outcome.days)])
    added = outcome.tally.good - outcome.known
    ledger.entries[key] = Entry(
        logs=[*(entry.logs if entry else ()), *[number] * (added > 0)],
        streams=[DOCUMENTS],
        path=str(log),
        digest=key,
        options=reading.options.to_dict(),
        rows=entry.rows + added if entry and goes_on else outcome.tally.good,
        days=days[:1] + days[-1:],
        cursor=onward,
    )
    return outcome
