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
    "document": "UBIGINT",
    "mark": "UINTEGER",
    "stream": "INTEGER",
    "log": "INTEGER",
    "line": "BIGINT",
}
"""Every column that a part can have. A part leaves out those that it has no value for."""

ORIGIN = ("stream", "log", "line")
"""Where a row came from. Logs that repeat or continue one another form one stream."""

DOCUMENTS = 0
"""The stream of the rows read from a cluster, which each have a `document` id, and no others."""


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
    thinned: tuple[Part, ...] = ()
    """The searches whose rows were pruned. Rows that came since then are in `rows`."""
    thinned_clicks: tuple[Part, ...] = ()
    marks: tuple[Part, ...] = ()
    """A short hash of each pruned row, to recognise it by."""
    edge: tuple[Part, ...] = ()
    """The pruned rows, for as long as a day beside this one may have clicks that join them."""

    def parts(self) -> Iterator[Part]:
        for parts in vars(self).values():
            yield from parts if isinstance(parts, tuple) else ()

    @property
    def counted(self) -> tuple[Part, ...]:
        return self.thinned + (self.rows if self.searches is None else self.searches)

    @property
    def clicked(self) -> tuple[Part, ...]:
        return self.thinned_clicks + self.clicks

    @property
    def is_linked(self) -> bool:
        """Whether its rows may be parts of one search with other rows."""
        return any({"search", "clicked"} & set(part.columns) for part in self.rows or self.edge)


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
    horizon: str | None = None
    """The first day that retention keeps, if it deletes any. Earlier rows are not taken again."""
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
    def parts(listed: Any) -> Any:
        if not isinstance(listed, list):
            return listed
        return tuple(Part(part["name"], part["rows"], tuple(part["columns"])) for part in listed)

    try:
        values = json.loads(data)
        if (found := values.pop("format")) > FORMAT:
            raise EsqacError(
                f"{place} was written by a newer esqac (format {found}; this one reads {FORMAT}).\n"
                "Upgrade esqac."
            )
        days = {
            date.fromisoformat(day): Day(**{name: parts(value) for name, value in stored.items()})
            for day, stored in values["days"].items()
        }
        return Manifest(**{**values, "days": days, "rejects": tuple(values["rejects"])})
    except (ValueError, KeyError, TypeError, AttributeError):
        raise EsqacError(
            f"{place} is damaged.\nRestore the store from a backup, or ingest into a new --store."
        ) from None
