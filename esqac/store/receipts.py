"""What the store tells of an ingest, and of forgetting."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from esqac.errors import EsqacError
from esqac.logs.columns import shown


@dataclass(frozen=True)
class IngestReport:
    logs: int
    logs_unchanged: int
    """Logs that were recognised without being parsed. Their rows are known, but not read."""
    rows_read: int
    searches_added: int
    """New searches; a pre-aggregated row is one, and so are several clicks of one search."""
    rows_known: int
    rejected: Mapping[str, int]
    """Rows by the reason for which they were not used."""
    rejects_path: Path | str | None
    timezone: str
    first_day: date | None
    last_day: date | None
    rows_replaced: int = 0
    rows_forgotten: int = 0
    changed: bool = False
    notes: Sequence[str] = field(default_factory=tuple)

    @property
    def rows_rejected(self) -> int:
        return sum(self.rejected.values())

    def lines(self) -> list[str]:
        """A short account for a terminal."""
        read = f"Read {_some(self.rows_read, 'row')} from {_some(self.logs, 'log')}"
        if self.logs_unchanged:
            read += f" ({self.logs_unchanged:,} unchanged, skipped)"
        outcomes = [f"{_some(self.searches_added, 'search', 'searches')} added"]
        for rows, what in (
            (self.rows_known, "already known"),
            (self.rows_replaced, "replaced"),
            (self.rows_forgotten, "of forgotten users left out"),
        ):
            outcomes += [f"{_some(rows, 'row')} {what}"] * bool(rows)
        lines = [f"{read}: {', '.join(outcomes)}, {self.rows_rejected:,} rejected."]
        if self.rejected:
            reasons = sorted(self.rejected.items(), key=lambda reason: -reason[1])
            lines.append(f"Rejected: {', '.join(f'{why} ({rows:,})' for why, rows in reasons)}.")
        if self.rejects_path:
            lines.append(f"Rejected rows and their line numbers: {self.rejects_path}")
        if self.first_day:
            lines.append(f"Days: {self.first_day} to {self.last_day} (time zone {self.timezone}).")
        return [*lines, *self.notes]


@dataclass(frozen=True)
class ForgetReceipt:
    users: int
    users_found: int
    searches_removed: int
    days: int
    logs: Sequence[str]
    """The files that were ingested, which esqac never changes."""

    def lines(self) -> list[str]:
        """What was done, and what is out of esqac's reach."""
        logs = ", ".join(shown(log, 200) for log in self.logs[-3:])
        logs += f" and {len(self.logs) - 3:,} more" * (len(self.logs) > 3)
        return [
            f"Forgot {_some(self.users, 'user')} ({self.users_found:,} found in the store): "
            f"removed {_some(self.searches_removed, 'search', 'searches')} "
            f"on {_some(self.days, 'day')}.",
            "Hashed tombstones keep their searches out of every later ingest.",
            "esqac cannot reach:",
            f"  - the original logs{f' ({logs})' if logs else ''}",
            "  - backups and copies of the store, and snapshots of the cluster",
            "  - searches logged under another id or none, or summed into pre-aggregated rows",
        ]


@dataclass(frozen=True)
class PruneReport:
    raw_days: int
    keep_days: int | None
    raw_from: date | None = None
    """The first day whose searches stay as they were logged."""
    days_thinned: int = 0
    rows_thinned: int = 0
    days_deleted: int = 0
    rejects_deleted: int = 0

    def lines(self) -> list[str]:
        """What was done: no line where nothing was due."""
        done = {
            f"Thinned {_some(self.rows_thinned, 'row')} on {_some(self.days_thinned, 'day')} "
            f"before {self.raw_from}. They count as before.": self.days_thinned,
            f"Deleted {_some(self.days_deleted, 'day')} older than the last "
            f"{self.keep_days} days.": self.days_deleted,
            f"Deleted {_some(self.rejects_deleted, 'old file')} of rejected rows.": (
                self.rejects_deleted
            ),
        }
        return [line for line, amount in done.items() if amount]


def read_ids(path: str | os.PathLike[str]) -> list[str]:
    """The ids in a text file, one a line. Blank lines are skipped."""
    from charset_normalizer import from_bytes

    try:
        text = from_bytes(Path(path).read_bytes(), cp_isolation=["utf_8", "utf_16"], threshold=10)
    except OSError as error:
        raise EsqacError(
            f"{path}: {error.strerror}.\nGive a file with one user id a line."
        ) from None
    lines = [line.strip() for line in str(text.best() or "").lstrip("\ufeff").splitlines()]
    ids = [line[1:-1] if line[0] == line[-1] == '"' else line for line in lines if line]
    if not ids:
        raise EsqacError(f"{path} holds no ids in UTF-8 or UTF-16.\nGive one user id a line.")
    return ids


def _some(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
