"""JSON records: nested fields by path, and the presets for UBI and GA4."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from esqac.errors import EsqacError
from esqac.logs.cells import Broken, Cells, Chunk, Chunks, select, unused_names
from esqac.logs.cluster import ID_FIELD
from esqac.logs.columns import MissingColumnError, Reading, match_columns, require_columns
from esqac.logs.files import LogFile
from esqac.logs.lines import MAX_LINE_BYTES, read_blocks
from esqac.logs.options import COLUMNS, LogOptions

_SAMPLE_RECORDS = 2000
_MAX_DOCUMENT_BYTES = 256 << 20

Fields = dict[str, list[str]]
"""Each field's dotted name -> the JSON pointers under which it is found."""


@dataclass(frozen=True)
class _Preset:
    marks: tuple[str, ...]
    """A record of this kind has one of these fields."""
    columns: dict[str, tuple[str, ...]]
    """Each column's fields: the first that has a value counts."""
    keeps: Callable[[pa.Table], pa.ChunkedArray]


def _matches(cells: pa.Table, name: str, pattern: str, absent: bool) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells[name], pattern, ignore_case=True).fill_null(absent)


_PRESETS = {
    "ubi": _Preset(
        ("user_query", "action_name"),
        {
            "time": ("timestamp", "@timestamp"),
            "query": ("user_query",),
            "user": ("client_id", "user_id"),
            "session": ("session_id",),
            "search_id": ("query_id",),
            "hits": ("query_response_hit_ids.#", "query_response_object_ids.#"),
            "clicked": ("event_attributes.object.object_id",),
            "rank": ("event_attributes.position.ordinal",),
            "title": tuple(
                f"event_attributes.object.{n}" for n in ("title", "name", "description")
            ),
            "event": ("action_name",),
            "application": ("application",),
        },
        lambda cells: pc.and_not(
            pc.or_(
                pc.is_null(cells["event"]),
                _matches(cells, "event", "click", False),
            ),
            _matches(cells, "application", "type.?ahead|auto.?complete|suggest", False),
        ),
    ),
    "ga4": _Preset(
        ("event_params", "user_pseudo_id"),
        {
            "time": ("event_timestamp", "event_date"),
            "query": ("event_params.search_term", "search_term"),
            "user": ("user_pseudo_id", "user_id"),
            "session": ("event_params.ga_session_id", "ga_session_id"),
            "area": ("geo.region",),
            "event": ("event_name",),
        },
        lambda cells: _matches(cells, "event", "^view_search_results$", False),
    ),
}


def preset_for(log: str, header: Sequence[str], reading: Reading) -> str | None:
    """The preset to read by: the one given, or the one whose fields these plainly are."""
    names = {name.split(".")[0] for name in header}
    fitting = [name for name, preset in _PRESETS.items() if names & set(preset.marks)]
    if given := reading.given.preset:
        if given not in fitting:
            raise EsqacError(
                f'{log} has no "{_PRESETS[given].marks[0]}" field, so --preset {given} does not '
                "fit it.\nIngest it apart, without --preset."
            )
        return given
    if reading.remembered.preset in fitting:
        return reading.remembered.preset
    if {"event_name", "event_params"} <= names:
        return "ga4"
    # A UBI query need not name its client, and its `query` field holds the engine's request.
    is_ubi = "query_id" in names and names & {"client_id", "query_response_id", "event_attributes"}
    return "ubi" if is_ubi and "ubi" in fitting else None


def json_lines(file: LogFile, encoding: str) -> Iterator[Chunk]:
    """Chunks with one column of JSON text, `record`."""
    for block in read_blocks(file, encoding):
        cells = pa.table(
            {"record": block.lines(), "line": np.arange(block.count) + block.first_line}
        )
        yield Chunk(cells, open_line=block.first_line if block.is_open else None)


def json_document(file: LogFile, encoding: str) -> Chunk:
    """The records of a file that is one JSON array, numbered in place of lines."""
    remedy = "Save it as JSON Lines, one search a line."
    if file.size > _MAX_DOCUMENT_BYTES:
        raise EsqacError(f"{file.name} is one JSON array of over 256 MB.\n{remedy}")
    try:
        records = orjson.loads(b"".join(block.data for block in read_blocks(file, encoding)))
    except orjson.JSONDecodeError as error:
        raise EsqacError(f"{file.name}, line {error.lineno}: not valid JSON.\n{remedy}") from None
    texts = pa.array(map(orjson.dumps, records), pa.string())
    return Chunk(pa.table({"record": texts, "line": np.arange(len(texts)) + 1}))


def open_records(log: str, records: Chunks, reading: Reading, first_line: int = 1) -> Cells:
    fields = _survey(records(), reading)
    if not fields:
        if any(chunk.cells.num_rows for chunk in records()):
            raise EsqacError(f"{log} holds no JSON object on a line.\nGive one search a line.")
        return Cells(lambda: iter(()))
    header = [field for field in fields if field != ID_FIELD]
    name = preset_for(log, header, reading)
    columns: dict[str, tuple[str, ...]]
    if name is None:
        found = require_columns(log, header, reading)
        # An optional field may first appear far down the file.
        seen = {*header, *(field.split(".")[0] for field in header)}
        hoped = {n: reading.options.columns.get(n, n) for n in COLUMNS}
        columns = {n: (theirs,) for n, theirs in hoped.items() if theirs and theirs not in seen}
        columns |= {column: (header[at],) for column, at in found.items()}
        unused = unused_names(header, found)
    else:
        named = reading.options.columns
        for column, theirs in reading.given.columns.items():
            if theirs and theirs not in fields:
                raise MissingColumnError(log, column, header, reading)
        found = match_columns(header, Reading(LogOptions(named), LogOptions()))
        columns = dict(_PRESETS[name].columns)
        columns |= {n: (header[found[n]],) for n in named if n in found}
        columns = {n: names for n, names in columns.items() if named.get(n) != ""}
        unused = []
    if ID_FIELD in fields:
        columns["document"] = (ID_FIELD,)
    preset = _PRESETS[name] if name else None

    def chunks() -> Iterator[Chunk]:
        for chunk in records():
            passed = np.searchsorted(chunk.cells["line"].to_numpy(), first_line)
            if len(cells := chunk.cells[passed:]):
                yield _extract(replace(chunk, cells=cells), columns, fields, preset)

    return Cells(chunks, unused)


def _survey(chunks: Iterable[Chunk], reading: Reading) -> Fields:
    """The fields of the first records, and of the first records that hold a field asked for."""
    fields: Fields = {}
    sought = {name.split(".")[-1] for name in reading.given.columns.values() if name}
    for chunk in chunks:
        records = chunk.cells["record"]
        sample = records[:: max(1, len(records) // _SAMPLE_RECORDS)].to_pylist()
        for name in list(sought):
            holding = records.filter(pc.match_substring(records, f'"{name}"', ignore_case=True))
            sample += holding[:20].to_pylist()
            sought -= {name} if len(holding) else set()
        for text in sample:
            try:
                record = orjson.loads(text)
            except orjson.JSONDecodeError:
                continue
            if isinstance(record, dict):
                # A dump of an index wraps each document.
                root = "/_source" if "_source" in record else ""
                for name, pointer in _walk(record.get("_source", record), "", root):
                    if pointer not in fields.setdefault(name, []):
                        fields[name].append(pointer)
        if fields and not sought:
            break
    return fields


def _walk(value: Any, name: str, pointer: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and name.count(".") < 10:
        for key, inner in value.items():
            step = key.replace("~", "~0").replace("/", "~1")
            yield from _walk(inner, f"{name}.{key}" if name else key, f"{pointer}/{step}")
    elif isinstance(value, list):
        yield name, f"{pointer}/0"
        for at, inner in enumerate(value[:100]):
            if isinstance(inner, dict) and "key" in inner:
                yield f"{name}.{inner['key']}", pointer
            elif at == 0:
                yield from _walk(inner, f"{name}.0", f"{pointer}/0")
    else:
        yield name, pointer


_PARAMETER = """
    list_transform(
        list_filter(from_json(found[{at}], '[{{"key": "VARCHAR", "value": "JSON"}}]'),
                    lambda p: p.key = ${key}),
        lambda p: coalesce(p.value ->> 'string_value', p.value ->> 'int_value',
                           p.value ->> 'double_value', p.value ->> 'float_value')
    )[1]"""


def _extract(
    chunk: Chunk, columns: dict[str, tuple[str, ...]], fields: Fields, preset: _Preset | None
) -> Chunk:
    pointers: list[str] = []
    keys: dict[str, str] = {}
    wrapped = any(found[0].startswith("/_source/") for found in fields.values())

    def cell(name: str) -> str:
        if name.startswith("event_params."):
            pointers.append("/_source" * wrapped + "/event_params")
            keys[key := f"key{len(keys)}"] = name.partition(".")[2]
            return f"try({_PARAMETER.format(at=len(pointers), key=key)})"
        guess = "/_source" * wrapped + "/" + name.removesuffix(".#").replace(".", "/")
        start = len(pointers) + 1
        pointers.extend(fields.get(name, [guess]))
        value = f"coalesce({', '.join(f'found[{at}]' for at in range(start, len(pointers) + 1))})"
        return f"try(json_array_length({value}))::VARCHAR" if name.endswith(".#") else value

    selected = [f'coalesce({", ".join(map(cell, names))}) AS "{n}"' for n, names in columns.items()]
    cells = select(
        f"""
        WITH parsed AS (
            SELECT line, CASE
                WHEN strlen(record) <= {MAX_LINE_BYTES} AND ltrim(record, $blank) ^@ '{{'
                THEN try(json_extract_string(record, $pointers))
            END AS found
            FROM cells
        )
        SELECT line, found IS NOT NULL AS parsed, {", ".join(selected)} FROM parsed
        """,
        chunk.cells,
        pointers=pointers,
        blank=" \t",
        **keys,
    )
    broken = [
        Broken(row["line"], _fault(row["record"]), "")
        for row in chunk.cells.filter(pc.invert(cells["parsed"])).to_pylist()
        if row["record"].strip(" \t\n\0\x1a") and not row["record"].startswith(("#", "//"))
    ]
    cells = cells.filter(cells["parsed"])
    kept = cells.filter(preset.keeps(cells)) if preset else cells
    names = [name for name in kept.column_names if name in (*COLUMNS, "date", "document", "line")]
    return replace(chunk, cells=kept.select(names), broken=broken, others=len(cells) - len(kept))


def _fault(record: str) -> str:
    return "line over 1 MB" if len(record.encode()) > MAX_LINE_BYTES else "not a JSON object"
