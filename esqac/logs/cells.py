"""What every format is read into: cells under esqac's column names, not yet checked."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

CHUNK_ROWS = 250_000

OFFLINE: Mapping[str, str] = {
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
}
"""DuckDB settings under which it never fetches anything."""


@dataclass(frozen=True)
class Broken:
    """A line that could not be cut into cells."""

    line: int
    reason: str
    text: str


@dataclass(frozen=True)
class Chunk:
    cells: pa.Table
    """The log's columns that esqac uses, and `line`."""
    broken: Sequence[Broken] = ()
    others: int = 0
    """Rows that a preset left out as not being searches or clicks."""
    open_line: int | None = None
    """The file's last line, if no line break ends it: it may be half written."""


Chunks: TypeAlias = Callable[[], Iterator[Chunk]]


@dataclass(frozen=True)
class Cells:
    """An opened log. `chunks` starts from the top at each call."""

    chunks: Chunks
    unused: Sequence[str] = ()
    encoding: str | None = None


def unused_names(header: Sequence[str], found: Mapping[str, int]) -> list[str]:
    return [name for at, name in enumerate(header) if name and at not in found.values()]


@cache
def _database() -> duckdb.DuckDBPyConnection:
    # One thread keeps rows in order; the reader runs several chunks side by side instead.
    return duckdb.connect(config={**OFFLINE, "threads": "1"})


def select(sql: str, cells: pa.Table, **parameters: object) -> pa.Table:
    """The result of `sql` over a table named `cells`, in the order of its rows."""
    with _database().cursor() as db:
        db.register("cells", cells)
        return db.sql(sql, params=parameters).to_arrow_table()


def for_distinct(values: pa.Array, convert: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """`convert(values)`, working on each distinct value once."""
    encoded = pc.dictionary_encode(values)
    return convert(encoded.dictionary).take(encoded.indices)


def as_text(values: pa.Array) -> pa.Array:
    """Trimmed text, null where blank. 123.0 is "123": a table with gaps holds ids as floats."""
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values).cast(pa.float64())
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))
        integers = pc.if_else(whole, values, None).cast(pa.int64(), safe=False)
        return pc.coalesce(integers.cast(pa.string()), values.cast(pa.string()))
    text = pc.utf8_trim_whitespace(values.cast(pa.string()))
    blank = pc.equal(pc.binary_length(text), 0)
    return pc.if_else(blank, None, text) if blank.true_count else text
