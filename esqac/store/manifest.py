"""The stored format: one manifest, which names immutable files."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from esqac.errors import EsqacError

FORMAT = 1

TYPES = {
    "day": "DATE",
    "time": "TIMESTAMP",
    "query": "VARCHAR",
    "count": "DOUBLE",
    "users": "BIGINT",
    "user": "UBIGINT",
    "session": "UBIGINT",
    "search": "UBIGINT",
    "source": "VARCHAR",
    "area": "VARCHAR",
    "genre": "VARCHAR",
    "hits": "BIGINT",
    "clicks": "DOUBLE",
    "value": "DOUBLE",
    "lat": "DOUBLE",
    "lon": "DOUBLE",
    "clicked": "VARCHAR",
    "rank": "BIGINT",
    "title": "VARCHAR",
    "stream": "INTEGER",
    "log": "INTEGER",
    "line": "BIGINT",
}
"""Every column that a part can have. A part leaves out those that it has no value for."""

ORIGIN = ("stream", "log", "line")
"""Where a row came from. Logs that repeat or continue one another form one stream."""


@dataclass(frozen=True)
class Part:
    """One Parquet file, of one day."""

    name: str
    rows: int
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Day:
    revision: str = ""
    rows: tuple[Part, ...] = ()
    """The logs' rows, each once."""
    replaced: tuple[Part, ...] = ()
    """Rows that a corrected export replaced, kept to be recognised if they come again."""
    searches: tuple[Part, ...] | None = None
    """The rows with clicks joined to them; None where each row simply is one search."""
    clicks: tuple[Part, ...] = ()

    def parts(self) -> Iterator[Part]:
        yield from (*self.rows, *self.replaced, *(self.searches or ()), *self.clicks)

    @property
    def counted(self) -> tuple[Part, ...]:
        return self.rows if self.searches is None else self.searches


@dataclass(frozen=True)
class Manifest:
    revision: str = ""
    key_check: str | None = None
    """Tells whether a hash key is the one that the ids were hashed with."""
    options: Mapping[str, Any] = field(default_factory=dict)
    zoned: bool = False
    """Whether the time zone decided the day of any stored search."""
    ledger: str | None = None
    tombstones: str | None = None
    rejects: tuple[str, ...] = ()
    days: Mapping[date, Day] = field(default_factory=dict)

    @property
    def searches(self) -> int:
        return sum(part.rows for day in self.days.values() for part in day.counted)

    def files(self) -> set[str]:
        parts = (part.name for day in self.days.values() for part in day.parts())
        return {*parts, *self.rejects, *filter(None, (self.ledger, self.tombstones))}


def dump_manifest(manifest: Manifest) -> bytes:
    days = {day.isoformat(): stored for day, stored in sorted(manifest.days.items())}
    return json.dumps({"format": FORMAT, **vars(manifest), "days": days}, default=vars).encode()


def load_manifest(data: bytes, place: object) -> Manifest:
    def parts(listed: list[dict[str, Any]]) -> tuple[Part, ...]:
        return tuple(Part(part["name"], part["rows"], tuple(part["columns"])) for part in listed)

    try:
        values = json.loads(data)
        if (found := values.pop("format")) > FORMAT:
            raise EsqacError(
                f"{place} was written by a newer esqac (format {found}; this one reads {FORMAT}).\n"
                "Upgrade esqac."
            )
        days = {
            date.fromisoformat(day): Day(
                stored["revision"],
                parts(stored["rows"]),
                parts(stored["replaced"]),
                None if stored["searches"] is None else parts(stored["searches"]),
                parts(stored["clicks"]),
            )
            for day, stored in values["days"].items()
        }
        return Manifest(**{**values, "days": days, "rejects": tuple(values["rejects"])})
    except (ValueError, KeyError, TypeError, AttributeError):
        raise EsqacError(
            f"{place} is damaged.\nRestore the store from a backup, or ingest into a new --store."
        ) from None
