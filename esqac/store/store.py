"""The store's public face. Heavy libraries load only in the methods that need them."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from esqac.errors import EsqacError
from esqac.logs import Log, LogOptions
from esqac.logs.cluster import ClusterLog
from esqac.settings import check_name
from esqac.store.ages import RAW_DAYS, Retention
from esqac.store.disk import MANIFEST, RESERVED, Disk
from esqac.store.manifest import ORIGIN, Manifest
from esqac.store.receipts import ForgetReceipt, IngestReport, PruneReport

if TYPE_CHECKING:
    import duckdb

    from esqac.store.draft import Draft

SEARCH_COLUMNS = (
    *("day", "time", "query", "count", "users", "user", "session", "search", "source"),
    *("area", "genre", "hits", "clicks", "value", "lat", "lon"),
)
CLICK_COLUMNS = (
    *("day", "time", "search", "user", "query", "clicked", "rank", "title", "value", "count"),
)
_NO_OPTIONS = LogOptions()


class Store:
    """A folder of searches. Making the object touches nothing; the first write makes the folder."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._disk = Disk(self.path)

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    @property
    def exists(self) -> bool:
        return self._disk.path(MANIFEST).is_file()

    @property
    def revision(self) -> str:
        """Changes exactly when the searches do, which thinning does not count as; "" at first."""
        return self._disk.manifest().revision

    @property
    def options(self) -> LogOptions:
        """The options remembered from earlier ingests."""
        return LogOptions.from_dict(self._disk.manifest().options)

    @property
    def timezone(self) -> str:
        return str(self._disk.manifest().options.get("timezone", "UTC"))

    @property
    def columns(self) -> frozenset[str]:
        """The columns of the two views that the logs gave values for."""
        days = self._disk.manifest().days.values()
        parts = (part for day in days for part in (*day.counted, *day.clicked))
        return frozenset(name for part in parts for name in part.columns) - {*ORIGIN, "document"}

    def days(self) -> Mapping[date, int]:
        """The number of rows in `searches` for each day that has any, in order."""
        days = self._disk.manifest().days.items()
        return {day: sum(p.rows for p in stored.counted) for day, stored in days if stored.counted}

    def day_revisions(self) -> Mapping[date, str]:
        """For each day, a value that changes when its searches or clicks do: a key for caches."""
        return {day: stored.revision for day, stored in self._disk.manifest().days.items()}

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keep other writers out. Re-entrant; waits ten seconds for another process."""
        lock = self._disk.lock()
        try:
            self._disk.manifest()
            yield
        finally:
            lock.release()

    def ingest(
        self, logs: Sequence[Log], options: LogOptions = _NO_OPTIONS, *, replace: bool = False
    ) -> IngestReport:
        """Add the searches that the store lacks: from all of the logs, or on an error from none.

        With `replace`, the logs take the place of all that is stored for the days they cover.
        """
        from esqac.store.ingesting import ingest

        one = isinstance(logs, str | os.PathLike | ClusterLog) or hasattr(logs, "iloc")
        listed: Any = [logs] if one else list(logs)
        with self._draft() as draft:
            return ingest(draft, listed, options, replace)

    def forget(self, users: Sequence[str]) -> ForgetReceipt:
        """Delete the users' searches and clicks, and leave them out of every later ingest."""
        from esqac.store.forgetting import forget

        ids = [users] if isinstance(users, str) else [str(user) for user in users]
        if not ids:
            raise EsqacError("No user was given.\nGive an id as it appears in the log.")
        if not self.exists:
            raise EsqacError(f"There is no store at {self.path}.\nName the right one with --store.")
        with self._draft(despite_readers=True) as draft:
            return forget(draft, ids)

    def prune(self, raw_days: int | None = None, keep_days: int | None = None) -> PruneReport:
        """Thin the searches before the log's last `raw_days` (400); delete those before its last
        `keep_days` (none). Thinned searches still count, are recognised and can be forgotten.
        """
        from esqac.store.pruning import prune

        retention = Retention(RAW_DAYS if raw_days is None else raw_days, keep_days)
        if not self.exists:
            return PruneReport(retention.raw_days, retention.keep_days)
        with self._draft() as draft:
            return prune(draft, retention)

    @contextmanager
    def connect(self) -> Iterator["duckdb.DuckDBPyConnection"]:
        """DuckDB with the views `searches` and `clicks`, as they stand now. Needs no lock."""
        from esqac.store.parts import database, scan

        with self._disk.scratch() as scratch, database(scratch) as db:
            days = self._disk.manifest().days.values()
            searches = scan(self._disk, (p for day in days for p in day.counted), SEARCH_COLUMNS)
            clicks = scan(self._disk, (p for day in days for p in day.clicked), CLICK_COLUMNS)
            db.execute(f"CREATE VIEW searches AS {searches}; CREATE VIEW clicks AS {clicks}")
            yield db

    def remember(self, name: str, value: Mapping[str, Any]) -> None:
        """Keep a small JSON note, replacing the one of that name in one step."""
        data = json.dumps(dict(value), indent=1).encode()
        with self.lock(), self._disk.explaining():
            self._create()
            self._disk.swap(f"notes/{check_name(name, 'note')}.json", data)

    def recall(self, name: str) -> dict[str, Any] | None:
        note = f"notes/{check_name(name, 'note')}.json"
        with self._disk.explaining():
            if not self._disk.path(note).is_file():
                return None
            self._disk.manifest()  # refuses a newer format
            try:
                return dict(json.loads(self._disk.read(note)))
            except (ValueError, TypeError):
                raise EsqacError(
                    f"{self._disk.path(note)} is damaged.\nRestore it from a backup, or delete it."
                ) from None

    def folder(self, name: str) -> Path:
        """A folder in the store for another layer's files, made if need be."""
        if check_name(name, "folder") in RESERVED:
            raise ValueError(f"The store uses {name!r} itself.")
        path = self._disk.path(name)
        if not (self.exists and path.is_dir()):
            with self.lock(), self._disk.explaining():
                self._create()
                path.mkdir(exist_ok=True)
        return path

    def _create(self) -> None:
        if self.exists:
            return
        if any(self.path.glob("days/*/*")):
            raise EsqacError(
                f"{self._disk.path(MANIFEST)} is missing.\n"
                "Restore the store from a backup, or ingest into a new --store."
            )
        self._disk.commit(Manifest())

    @contextmanager
    def _draft(self, *, despite_readers: bool = False) -> Iterator["Draft"]:
        from esqac.store.draft import Draft

        with self.lock(), self._disk.explaining():
            is_new = not self.exists
            # With a manifest there from the start, files that a crash leaves are known for orphans.
            self._create()
            self._disk.tidy()
            try:
                with self._disk.scratch() as scratch:
                    yield Draft(self._disk, scratch)
            finally:
                self._disk.tidy(despite_readers=despite_readers)
                if is_new and self._disk.manifest() == Manifest():
                    self._disk.path(MANIFEST).unlink()
