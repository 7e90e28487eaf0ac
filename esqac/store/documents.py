"""Taking the documents of a cluster's indexes, each once, reading on from the last time."""

from collections.abc import Iterator
from dataclasses import replace

from esqac.errors import EsqacError
from esqac.logs.cluster import SCHEME, ClusterLog, Index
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
    key, whole = f"{log} {index.uuid}", intake.reading
    entry = ledger.entries.get(key)
    continued = (
        entry if entry and entry.was_read_with(whole.given) and not intake.replacing else None
    )
    if continued and not index.has_news(continued.cursor):
        return continued

    copy = intake.draft.scratch / token()
    try:
        with copy.open("wb") as file:
            cursor = log.copy(index, continued.cursor if continued else {}, file)
        if continued:
            # A few new documents need not have every field that the index has.
            intake.reading = Reading(replace(whole.given, columns={}), whole.options)
        number, reread = ledger.next_log(), entry.logs if entry and not continued else ()
        outcome = intake.take(look_at(copy, name=SCHEME + index.name), number, [DOCUMENTS], reread)
    finally:
        intake.reading = whole
        copy.unlink(missing_ok=True)

    days = sorted([*(entry.days if entry else ()), *(day.isoformat() for day in outcome.days)])
    added = outcome.tally.good - outcome.known
    ledger.entries[key] = Entry(
        logs=[*(entry.logs if entry else ()), *[number] * (added > 0)],
        streams=[DOCUMENTS],
        path=str(log),
        digest=key,
        options=whole.options.to_dict(),
        rows=continued.rows + added if continued else outcome.tally.good,
        days=days[:1] + days[-1:],
        cursor=cursor,
    )
    outcome.continues = continued is not None
    return outcome
