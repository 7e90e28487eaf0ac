"""Times, however they are spelled, as local times."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from esqac.errors import EsqacError
from esqac.logs.cells import Chunk, as_text, for_distinct, select
from esqac.logs.columns import Reading, shown
from esqac.logs.options import DATE_ORDERS

_YEAR_LAST = (
    r"^(?:[A-Za-z]+,? )?(?P<a>\d\d?)(?P<mark>[-/.]) ?(?P<b>\d\d?)[-/.] ?(?P<year>\d{4}|\d\d)\b"
)

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
# Abbreviations that mean one thing. CST, IST and BST do not, and make a time unreadable.
_ZONES = {
    **dict.fromkeys(("z", "utc", "gmt"), 0),
    "jst": 9,
    "kst": 9,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "aest": 10,
    "aedt": 11,
    "est": -5,
    "edt": -4,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
}

# Each rewrites one way to spell the start of a time as year-month-day.
_RESPELLINGS = (
    (r"^\[(.*)\]$|^'(.*)$", r"\1\2"),
    (r"\s*\([^)]*\)|\[[^]]*\]$", ""),
    (r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", ""),
    (r"(\d)(st|nd|rd|th)\b", r"\1"),
    (r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월]$", r"\1-\2-1"),
    (r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일] ?", r"\1-\2-\3 "),
    (r"(\d\d?) ?[時时시] ?(\d\d?) ?[分분] ?(\d\d?) ?[秒초]", r"\1:\2:\3"),
    (r"(\d\d?) ?[時时시] ?(\d\d?) ?[分분]", r"\1:\2"),
    (r"(?:午前|上午|오전) ?([\d:]+)", r"\1 am"),
    (r"(?:午後|下午|오후) ?([\d:]+)", r"\1 pm"),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)[t _]?(\d\d)(\d\d)(\d\d)", r"\1-\2-\3 \4:\5:\6"),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3 \4:\5"),
    (r"^(20\d\d)([01]\d)([0-3]\d)([0-2]\d)$", r"\1-\2-\3 \4:00"),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)\b", r"\1-\2-\3"),
    (r"^(\d{4})[-/](\d\d?)$|^((?:19|20)\d\d)(\d\d)$", r"\1\3-\2\4-1"),
    (r"^(\d\d?)[-/.](\d{4})$", r"\2-\1-1"),
    (r"^([a-z]{3})[a-z]*\.?[- ](\d{4})$", r"\2-\1-1"),
    (r"^([a-z]{3}) +(\d\d?) (\d\d:[\d:.]+(?: [a-z]+| [+-]\d+)?) (\d{4})$", r"\4-\1-\2 \3"),
    (r"^([a-z]{3})[a-z]*\.?[- /](\d\d?),?[- /](\d{4})", r"\3-\1-\2"),
    (r"^(\d\d?)\.?[- /]([a-z]{3})[a-z]*\.?,?[- /](\d{4})", r"\3-\2-\1"),
    (r"^(\d\d?)[- /]([a-z]{3})[- /](\d\d)\b", r"20\3-\2-\1"),
    (r"^(\d\d?[-/.]\d\d?[-/.])(\d\d)\b", r"\120\2"),
)
_PARTS = (
    r"^(\d{4})[-/.] ?(\d\d?|[a-z]{3})[-/.] ?(\d\d?)\.?"
    r"(?:(?:t|:|_|,? +(?:at |@ )?)"
    r"(\d\d?)[:.](\d\d?)(?:[:.](\d\d?)(?:[.,](\d+))?)? ?(?:([ap])\.?m\.?)?)?"
    r" ?([a-z]{1,4})? ?(?:([+-])(\d\d?):?(\d\d)?)?(?: [a-z]{3,4})? ?$"
)

_SPELLED = """
    WITH parts AS (
        SELECT text, try_cast(text AS DOUBLE) AS number,
            regexp_extract(text, $parts, ['year', 'month', 'day', 'hour', 'minute', 'second',
                'fraction', 'half', 'zone', 'sign', 'hours', 'minutes']) AS p
        FROM cells
    ), read AS (
        SELECT
            CASE
                WHEN p.year != '' THEN try(make_timestamp(
                    p.year::INT,
                    coalesce(list_position($months, p.month), p.month::INT),
                    p.day::INT,
                    CASE p.half WHEN '' THEN ('0' || p.hour)::INT
                        ELSE p.hour::INT % 12 + 12 * (p.half = 'p')::INT END,
                    ('0' || p.minute)::INT, ('0' || p.second)::INT
                ) + to_microseconds(rpad(p.fraction, 6, '0')::INT))
                WHEN text LIKE '____%w%' THEN try_strptime(text, ['%G-w%V', '%Gw%V', '%G-w%V-%u'])
                -- A spreadsheet's day number.
                WHEN number BETWEEN 30000 AND 80000
                    THEN TIMESTAMP '1899-12-30' + to_seconds(round(number * 86400))
                WHEN number < 1e11 THEN try(make_timestamp((text::DECIMAL(24, 6) * 1000000)::INT8))
                WHEN number < 1e14 THEN try(make_timestamp((text::DECIMAL(24, 3) * 1000)::INT8))
                WHEN number < 1e17 THEN try(make_timestamp(text::BIGINT))
                ELSE try(make_timestamp(text::BIGINT // 1000))
            END AS written,
            CASE
                WHEN p.sign != ''
                    THEN (p.sign || '1')::INT * (p.hours::INT * 60 + ('0' || p.minutes)::INT)
                WHEN p.zone != '' THEN 60 * $offsets[list_position($zones, p.zone)]
                WHEN p.year = '' AND number NOT BETWEEN 30000 AND 80000 THEN 0
            END AS east,
            p.zone != '' OR east IS NOT NULL AS zoned
        FROM parts
    )
    SELECT CASE WHEN zoned THEN written - to_minutes(east) ELSE written END AS time,
        coalesce(zoned, false) AS zoned
    FROM read
"""

_SLASHED = {"day-first": "%d/%m/%Y %H:%M:%S", "month-first": "%m/%d/%Y %H:%M:%S", None: "%Y"}

# What most large logs have, without the cost of the general reading.
_USUAL = r"""
    SELECT
        CASE
            WHEN text SIMILAR TO
                    '\d{4}[-/]\d\d[-/]\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z| UTC)?)?'
                THEN try_cast(text AS TIMESTAMP)
            WHEN text SIMILAR TO '\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?[+-]\d\d:\d\d'
                THEN make_timestamp(epoch_us(try_cast(text AS TIMESTAMPTZ)))
            WHEN text SIMILAR TO '1\d{9}(\d{3}|\d{6})?'
                THEN make_timestamp(rpad(text, 16, '0')::INT8)
            WHEN text SIMILAR TO '\d\d?/\d\d?/\d{4} \d\d?:\d\d:\d\d'
                THEN try_strptime(text, $year_last)
        END AS time,
        text LIKE '%Z' OR text LIKE '%UTC' OR text LIKE '%:%:%:%'
            OR NOT (contains(text, '-') OR contains(text, '/')) AS zoned
    FROM cells
"""


@dataclass(frozen=True)
class Clock:
    """How one log's times are read."""

    timezone: str
    order: str | None
    """Day-first or month-first. Without one, a date that has its year last is unreadable."""
    pattern: str | None
    proven: bool = False
    """The log's own dates show the order."""


class AmbiguousDateError(EsqacError):
    """Nothing says whether a log's dates start with the day or the month."""


def find_clock(log: str, chunks: Iterable[Chunk], reading: Reading) -> Clock:
    """Settle what 03/04/2026 means, by the options or by a date in the log that has one meaning."""
    timezone, told = reading.options.timezone or "UTC", reading.options.date_format
    pattern = told if told not in DATE_ORDERS else None
    if reading.given.date_format in DATE_ORDERS:
        return Clock(timezone, told, None)
    doubt, dates, votes = None, [], dict.fromkeys(DATE_ORDERS, 0)
    for chunk in chunks:
        column = chunk.cells["date" if "date" in chunk.cells.column_names else "time"]
        if pa.types.is_temporal(column.type):
            break
        text = as_text(column.combine_chunks())
        blank = text.null_count == len(text)
        if pattern:
            text = pc.if_else(_by_pattern(text, pattern)["time"].is_null(), text, None)
        dates = select(
            """
            SELECT p.a::INT AS a, p.b::INT AS b, p.mark, p.year, min(line) AS line,
                arg_min(text, line) AS text
            FROM (SELECT *, regexp_extract(text, $shape, ['a', 'mark', 'b', 'year']) AS p FROM cells
                  WHERE text NOT LIKE '____-%')
            WHERE p.a != '' GROUP BY ALL ORDER BY line
            """,
            pa.table({"text": text, "line": chunk.cells["line"]}),
            shape=_YEAR_LAST,
        ).to_pylist()
        # 26/01/02 may start with the year, unless it is the first number that runs through days.
        year_last = len({d["a"] for d in dates}) > len({d["year"] for d in dates})
        for d in dates:
            if d["b"] <= 12 < d["a"] <= 31 and (len(d["year"]) == 4 or year_last):
                votes["day-first"] += 1
            elif d["a"] <= 12 < d["b"] <= 31:
                votes["month-first"] += 1
            elif d["a"] != d["b"] and d["a"] <= 31 and d["b"] <= 12:
                doubt = doubt or d
        if any(votes.values()) or not (doubt or dates or blank):
            break
    most, least = sorted(votes, key=votes.__getitem__, reverse=True)
    if votes[most] > 4 * votes[least]:
        return Clock(timezone, most, pattern, proven=True)
    if told in DATE_ORDERS:
        return Clock(timezone, told, None)
    if doubt and (votes[most] or doubt["mark"] != "." or len(doubt["year"]) == 2):
        raise AmbiguousDateError(
            f"{log}, line {doubt['line']}: the date {shown(doubt['text'])} is ambiguous: it can "
            "be read day first or month first.\nSay which with --date-format day-first or "
            "month-first, or give a pattern such as '%y/%m/%d'."
        )
    # What is left reads the same both ways, or has dots, which go with the day first.
    return Clock(timezone, "day-first" if dates else None, pattern)


def read_times(values: pa.Array, dates: pa.Array | None, clock: Clock) -> tuple[pa.Array, bool]:
    """Local times, null where unreadable, and whether the time zone bore on any of them."""
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        zoned = getattr(values.type, "tz", None) is not None
        times = values.cast(pa.timestamp("us", "UTC" if zoned else None), safe=False)
        times = times.cast(pa.timestamp("us"))
        return (_local(times, clock.timezone) if zoned else times), zoned
    text = as_text(values)
    if dates is not None:
        days = pc.replace_substring_regex(as_text(dates), r"[ T]00:00:00(\.0+)?$", "")
        only_clock = pc.match_substring_regex(text, r"^\D{0,3}\d\d?:\d\d")
        whole = pc.binary_join_element_wise(days, text, " ")
        text = pc.coalesce(pc.if_else(only_clock, whole, text), days)
    if not clock.pattern and (iso := _all_iso(text)) is not None:
        return read_times(iso, None, clock)
    read = _by_pattern(text, clock.pattern) if clock.pattern else None
    if read is None or read["time"].null_count > text.null_count:
        usual = select(_USUAL, pa.table({"text": text}), year_last=_SLASHED[clock.order])
        read = usual if read is None else _either(read, usual)
    if read["time"].null_count > text.null_count:
        left = pc.if_else(read["time"].is_null().combine_chunks(), text, None)
        read = _either(read, for_distinct(left, lambda some: _spelled(some, clock.order)))
    times = read["time"].combine_chunks()
    zoned = pc.and_(read["zoned"].combine_chunks(), times.is_valid()).fill_null(False)
    if zoned.true_count:
        times = pc.if_else(zoned, _local(times, clock.timezone), times)
    return times, zoned.true_count > 0


def _all_iso(text: pa.Array) -> pa.Array | None:
    """The times, if all are in ISO 8601 and either all or none have an offset."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            # Failing is slow, so a few go first.
            text[:20].cast(kind)
            return text.cast(kind)
    return None


def _either(first: pa.Table, second: pa.Table) -> pa.Table:
    read = first["time"].is_valid()
    return pa.table({n: pc.if_else(read, first[n], second[n]) for n in first.column_names})


def _spelled(text: pa.Array, order: str | None) -> pa.Table:
    text = pc.utf8_lower(pc.utf8_normalize(pc.utf8_slice_codeunits(text, 0, 100), "NFKC"))
    year_last = {"day-first": r"\3-\2-\1", "month-first": r"\3-\1-\2", None: "?"}[order]
    for old, new in (*_RESPELLINGS, (r"^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})", year_last)):
        text = pc.replace_substring_regex(text, old, new)
    return select(
        _SPELLED,
        pa.table({"text": text}),
        parts=_PARTS,
        months=_MONTHS.split(),
        zones=list(_ZONES),
        offsets=list(_ZONES.values()),
    )


def _by_pattern(text: pa.Array, pattern: str) -> pa.Table:
    try:
        return select(
            "SELECT make_timestamp(epoch_us(try_strptime(text, $pattern))) AS time, "
            "$zoned AS zoned FROM cells",
            pa.table({"text": text}),
            pattern=pattern,
            zoned=bool(re.search("%[zZ]", pattern)),
        )
    except duckdb.Error:
        raise EsqacError(
            f"--date-format {pattern!r} is not a pattern that esqac can use.\n"
            "Write it with strftime codes, such as '%d/%m/%Y %H:%M:%S'."
        ) from None


def _local(utc: pa.Array, timezone: str) -> pa.Array:
    if timezone == "UTC":
        return utc
    # DuckDB brings its own zone rules; Arrow needs the system's, which slim images lack.
    local = select(
        "SELECT timezone($zone, make_timestamptz(epoch_us(utc))) AS time FROM cells",
        pa.table({"utc": utc}),
        zone=timezone,
    )
    return local["time"].combine_chunks()
