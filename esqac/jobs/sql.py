"""The counting step as SQL for a warehouse, for logs too large for one machine."""

from collections.abc import Mapping
from typing import Literal, get_args

import sqlglot
from sqlglot import exp

from esqac.errors import EsqacError
from esqac.logs import LogOptions
from esqac.logs.options import NO_ID
from esqac.settings import BuildSettings
from esqac.store.counting import READ, SOURCE, counting
from esqac.store.manifest import TYPES

Dialect = Literal["spark", "bigquery"]

_USUAL = ("time", "query", "user")
"""Read unless told otherwise. Without `user`, the floor would take searches for people."""

_HIGHEST_DEFAULT_FLOOR = 10


def sql(
    dialect: Dialect,
    table: str = "searches",
    *,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    min_users: int | None = None,
) -> str:
    """A query that reduces `table`, with a row for each search, to a log that `ingest` takes.

    It reads `time`, `query`, `user` and the `columns` named; `{"user": ""}` leaves that unread.
    Its log gives the same user floor as the table would, up to `min_users` or 10.
    """
    if dialect not in get_args(Dialect):
        raise EsqacError(f"Unknown dialect {dialect!r}.\nChoose {' or '.join(get_args(Dialect))}.")
    options, floor = LogOptions(columns or {}, timezone), BuildSettings(min_users=min_users)
    named = max(floor.min_users or 0, _HIGHEST_DEFAULT_FLOOR)
    theirs = _their_columns(options.columns)
    cells = (_cell(name, theirs.get(name), options.timezone).as_(name) for name in READ)
    source = exp.select(*cells).from_(_table(table, dialect))

    counted = sqlglot.parse_one(counting(named), "duckdb")
    steps = counted.args["with_"].pop().expressions
    query = exp.select(
        # As text, the time is read as written, whichever zone a file format would put it in.
        'CAST(CAST("time" AS TIMESTAMP) AS TEXT) AS "time"',
        *(exp.column(name) for name in READ[1:] if name in (*theirs, "count", "users")),
        dialect="duckdb",
    ).from_("counted")
    for name, step in ((SOURCE, source), *((s.alias, s.this) for s in steps), ("counted", counted)):
        query = query.with_(name, step)
    return f"-- Reads {', '.join(theirs)}. Exact for a user floor of up to {named}.\n" + query.sql(
        dialect, pretty=True, identify=True, unsupported_level=sqlglot.ErrorLevel.RAISE
    )


def _their_columns(given: Mapping[str, str]) -> dict[str, str]:
    wanted = {**{name: name for name in _USUAL}, **given}
    theirs = {name: column for name, column in wanted.items() if column}
    for name in theirs.keys() - set(READ):
        raise EsqacError(
            f"--column {name}: the counting step reads only {', '.join(READ)}.\n"
            "Give it one row for each search; a number of clicks can go in as value."
        )
    for name in {"time", "query"} - theirs.keys():
        raise EsqacError(f"--column {name}= names no column.\nGive the table's {name} column.")
    return theirs


def _table(name: str, dialect: Dialect) -> exp.Table:
    try:
        table = sqlglot.parse_one(name, dialect, into=exp.Table)
    except sqlglot.errors.SqlglotError:
        table = None
    is_named = isinstance(table, exp.Table) and isinstance(table.this, exp.Identifier)
    if ";" in name or not (table and is_named) or table.alias:
        raise EsqacError(
            f"--table {name!r} is not the name of a table.\n"
            "Write it as the warehouse does, such as logs.searches, with `` around odd names."
        )
    return exp.table_(
        table.name, table.text("db") or None, table.text("catalog") or None, alias="log"
    )


def _cell(name: str, theirs: str | None, timezone: str | None) -> exp.Expr:
    """One of the statement's columns, cleaned as `ingest` would clean it."""
    kind = "TEXT" if name in ("user", "session") else TYPES[name]
    if theirs is None:
        return exp.cast("1" if name == "count" else "NULL", kind)
    first, *inner = theirs.split(".")
    column = exp.column(first, "log", fields=inner)
    if name == "time":
        time = exp.cast(column, "TIMESTAMPTZ")
        return exp.AtTimeZone(this=time, zone=exp.Literal.string(timezone)) if timezone else time
    value = exp.cast(column, kind)
    if name in ("user", "session"):
        trimmed = exp.func("trim", value)
        is_nobody = exp.func("lower", trimmed).isin("", *NO_ID)
        return exp.case().when(is_nobody, exp.null()).else_(trimmed)
    return exp.func("coalesce", value, exp.Literal.number(1)) if name == "count" else value
