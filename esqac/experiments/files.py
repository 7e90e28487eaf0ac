"""Exposures and outcomes that an application logged itself, in any format that a log may have."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TypeAlias, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from esqac.errors import EsqacError
from esqac.experiments.events import MAX_VALUE, WHOLE_NUMBERS, Kind
from esqac.experiments.experiment import Experiment
from esqac.logs import COLUMNS, LogOptions
from esqac.logs.cells import Cells, as_text
from esqac.logs.columns import MissingColumnError, Reading, shown
from esqac.logs.files import find_files, look_at
from esqac.logs.ids import hash_ids
from esqac.logs.numbers import read_numbers
from esqac.logs.options import DEFAULT_MAX_BAD
from esqac.logs.reader import open_file
from esqac.logs.tables import open_frame
from esqac.logs.times import AmbiguousDateError, find_clock, read_times

EventLog: TypeAlias = str | PathLike[str] | pd.DataFrame

SCHEMA = pa.schema(
    {
        "unit": pa.uint64(),
        **dict.fromkeys(("kind", "variant", "team"), pa.string()),
        **dict.fromkeys(("time", *WHOLE_NUMBERS, "value"), pa.float64()),
    }
)

# The log readers know a search log's columns only, so each field travels under one of those.
_CARRIERS = {
    "query": ("unit", "user", "user_id", "unit_id"),
    "time": ("time", "timestamp", "date"),
    "area": ("variant",),
    "genre": ("experiment",),
    "source": ("kind",),
    "title": ("team",),
    "users": ("prefix_length",),
    "rank": ("rank",),
    "hits": ("keystrokes",),
    "value": ("value", "revenue"),
}
_NO_OPTIONS = LogOptions()


class _Literal(Reading):
    """Reads the columns given and no other: a log's own `source` is not the kind of its events."""

    @property
    def options(self) -> LogOptions:
        return LogOptions(dict.fromkeys(COLUMNS, ""))


def read_events(
    log: EventLog, kind: Kind, experiment: Experiment, key: str, store: Path, left_out: Counter[str]
) -> Iterator[pa.Table]:
    """The experiment's events in a log, as `SCHEMA`. A row that states no kind is of `kind`."""
    sources: list[tuple[str, Callable[[Reading], Cells]]]
    if isinstance(log, str | PathLike):
        sources = [(str(at), partial(open_file, look_at(at))) for at in find_files(log, store)]
    else:
        sources = [("The DataFrame", partial(open_frame, "The DataFrame", log))]
    for name, opener in sources:
        try:
            yield from _read(name, opener, kind, experiment, key, left_out)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
            raise EsqacError(
                f"{name} has a column that is neither text nor numbers ({shown(str(error), 100)})."
                "\nGive one event a row, with plain values."
            ) from None


def _read(
    name: str,
    opener: Callable[[Reading], Cells],
    kind: Kind,
    experiment: Experiment,
    key: str,
    left_out: Counter[str],
) -> Iterator[pa.Table]:
    cells, columns = _open(name, opener)
    clock = None
    if columns["time"] != columns["query"]:
        # Times only say how fast users arrive, which is no reason to refuse a file.
        with suppress(AmbiguousDateError):
            clock = find_clock(name, cells.chunks(), Reading(_NO_OPTIONS, _NO_OPTIONS))
    rows, bad, examples = 0, 0, []
    for chunk in cells.chunks():
        fields = {
            names[0]: chunk.cells[carrier].combine_chunks()
            if columns[carrier]
            else pa.nulls(len(chunk.cells), pa.string())
            for carrier, names in _CARRIERS.items()
        }
        times = pa.nulls(len(chunk.cells), pa.timestamp("us"))
        if clock and len(times):
            times = read_times(fields["time"], None, clock)[0]
        table = _converted(fields, times, kind, experiment, key)
        text = as_text(fields["unit"])
        # Blank rows, and headers that come again where files were joined.
        is_filler = _true(pc.equal(pc.utf8_lower(text), columns["query"])) | np.logical_and.reduce(
            [_true(as_text(fields[field]).is_null()) for field in ("unit", "variant", "rank")]
        )
        is_other = _true(pc.not_equal(_lowered(fields["experiment"]), experiment.name)) & ~is_filler
        good = ~is_filler & ~is_other
        rows += int(good.sum()) + len(chunk.broken)
        bad += len(chunk.broken)
        examples += [(one.line, one.reason) for one in chunk.broken[:5]]
        for field, (wrong, wanted) in _faults(table, experiment).items():
            found = np.flatnonzero(wrong & good)
            bad += len(found)
            good &= ~wrong
            for at in found[:5].tolist():
                cell = shown(str(fields[field][at].as_py() or ""))
                examples.append(
                    (chunk.cells["line"][at].as_py(), f'{field} is "{cell}", not {wanted}')
                )
        is_nameless = _true(table["unit"].is_null()) & good
        left_out["rows of other experiments"] += int(is_other.sum())
        left_out["rows without a user"] += int(is_nameless.sum())
        yield table.filter(good & ~is_nameless)
    if bad > DEFAULT_MAX_BAD * rows:
        lines = "".join(f"  line {line}: {fault}\n" for line, fault in sorted(examples)[:5])
        raise EsqacError(
            f"{name}: {bad:,} of {rows:,} rows are bad (the limit is {DEFAULT_MAX_BAD:.0%}).\n"
            f"{lines}Mend them. `esqac experiment report -h` lists the columns."
        )
    left_out["bad rows"] += bad


def _open(name: str, opener: Callable[[Reading], Cells]) -> tuple[Cells, dict[str, str]]:
    """The cells, and the name in the log of each carrier: empty where it has no such column."""
    columns = {carrier: names[0] for carrier, names in _CARRIERS.items()}
    while True:
        # Every log must have a time, so the unit stands in where this one has none.
        asked = columns | {"time": columns["time"] or columns["query"]}
        try:
            return opener(_Literal(LogOptions(asked), _NO_OPTIONS)), asked
        except MissingColumnError as error:
            lacking = error.column if columns[error.column] else "query"
            names = (*_CARRIERS[lacking], "")
            columns[lacking] = names[names.index(columns[lacking]) + 1]
            if not columns["query"]:
                found = str(error).split("\n")[0].partition(" column ")[2]
                raise EsqacError(
                    f'{name} has no "unit" column {found}\nCall the column of users\' ids unit.'
                ) from None


def _converted(
    fields: dict[str, pa.Array], times: pa.Array, kind: Kind, experiment: Experiment, key: str
) -> pa.Table:
    team = _lowered(fields["team"])
    named = pc.index_in(team, pa.array([variant.name for variant in experiment.variants[:2]]))
    is_letter = pc.is_in(team, pa.array(["a", "b"]))
    team = pc.if_else(is_letter, team, pc.coalesce(pa.array(["a", "b"]).take(named), team))
    columns = {
        "unit": hash_ids("user", fields["unit"], key),
        "kind": _lowered(fields["kind"]).fill_null(kind),
        "variant": _lowered(fields["variant"]),
        "team": pc.if_else(pc.is_in(team, pa.array(["none", "null", "-"])), None, team),
        "time": pc.divide(times.cast(pa.int64()).cast(pa.float64(), safe=False), 1e6),
    }
    numbers = {name: read_numbers(name, fields[name]) for name in (*WHOLE_NUMBERS, "value")}
    return pa.table(columns | numbers, schema=SCHEMA)


def _faults(table: pa.Table, experiment: Experiment) -> dict[str, tuple[np.ndarray, str]]:
    """For each field, the rows where it is wrong, and what it should be."""
    choices = {"kind": get_args(Kind)}
    if experiment.method == "split":
        choices["variant"] = tuple(variant.name for variant in experiment.variants)
    else:
        choices["team"] = ("a", "b")
    faults = {}
    for name, allowed in choices.items():
        given = _true(table[name].is_valid())
        if name == "variant":
            given |= _true(pc.equal(table["kind"], "exposure"))
        wrong = given & ~_true(pc.is_in(table[name], pa.array(allowed)))
        faults[name] = (wrong, " or ".join(allowed))
    for name, (least, most) in (WHOLE_NUMBERS | {"value": (-MAX_VALUE, MAX_VALUE)}).items():
        numbers = table[name].fill_null(least).to_numpy()
        is_whole = name in WHOLE_NUMBERS
        fits = (least <= numbers) & (numbers <= most)
        fits &= (numbers == np.floor(numbers)) | (not is_whole)
        faults[name] = (~fits, f"a {'whole ' * is_whole}number from {least:,} to {most:,}")
    return faults


def _lowered(values: pa.Array) -> pa.Array:
    return pc.utf8_lower(as_text(values))


def _true(flags: pa.Array) -> np.ndarray:
    return np.array(flags.fill_null(False), dtype=bool)
