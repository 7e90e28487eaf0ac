"""Which of a log's rows the store already has."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from esqac.logs.cells import select
from esqac.store.likeness import Evidence, Mask, Prints, paired, weigh_day
from esqac.store.manifest import ORIGIN, TYPES
from esqac.store.parts import filled_columns, with_columns

_FIGURES = ("count", "users", "hits", "value", "lat", "lon")
_CONTENT = [name for name in TYPES if name not in ("day", "clicks", "mark", *ORIGIN)]


@dataclass(frozen=True)
class Pair:
    """A new log and one stored stream, on one day."""

    stream: int
    new: Prints
    old: Prints
    positions: np.ndarray
    """Where the stream's rows stand among the stored ones."""
    aggregated: bool

    def evidence(self) -> Evidence:
        return weigh_day(self.new, self.old)


def pairs(new: pa.Table, columns: Collection[str], stored: pa.Table) -> Iterator[Pair]:
    """The new rows beside each stream's, compared on the columns that both have."""
    if not len(stored):
        return
    order = pc.sort_indices(stored, [(name, "ascending") for name in ORIGIN]).to_numpy()
    edges = np.flatnonzero(np.diff(stored["stream"].to_numpy()[order])) + 1
    filled = {
        name: stored[name].is_valid().to_numpy()
        for name in filled_columns(stored)
        if name in columns
    }
    made: dict[tuple[str, ...], tuple[Prints, Prints]] = {}
    for positions in np.split(order.astype(np.intp), edges):
        both = {name for name, valid in filled.items() if valid[positions].any()}
        # A row with a click or a count is not the row without one.
        shared = tuple(name for name in _CONTENT if name in (*both, "query", "clicked", "count"))
        if "document" in both:
            # A document is the same search after an update, or in a copy of its index.
            shared = ("time", "query", "count", "document")
        if shared not in made:
            made[shared] = _prints(new, shared), _prints(stored, shared)
        ours, theirs = made[shared]
        stream = stored["stream"][positions[0]].as_py()
        yield Pair(stream, ours, theirs[positions], positions, "count" in both)


def find_known(rows: int, beside: Sequence[Pair], kin: Collection[int]) -> tuple[Mask, list[int]]:
    """Which new rows are stored already, and the stored rows whose counts the new ones raise.

    `kin` are the streams that the new log repeats or continues.
    """
    known = np.zeros(rows, bool)
    outdated: list[int] = []
    left: list[tuple[Pair, Mask]] = []
    for pair in beside:
        related = pair.stream in kin
        at = np.flatnonzero(~known & (related | pair.new.unique))
        found = paired(pair.new.row[at], pair.old.row)
        known[at[found]] = True
        if related and pair.aggregated:
            left.append((pair, ~paired(pair.old.row, pair.new.row[at[found]])))
    # Two exports of one count: the larger was made later.
    for pair, unmatched in left:
        ours, theirs = np.flatnonzero(~known), np.flatnonzero(unmatched)
        new, old = pair.new.subject[ours], pair.old.subject[theirs]
        ours, theirs = ours[paired(new, old)], theirs[paired(old, new)]
        ours = ours[np.argsort(pair.new.subject[ours], kind="stable")]
        theirs = theirs[np.argsort(pair.old.subject[theirs], kind="stable")]
        raised = pair.new.count[ours] > pair.old.count[theirs]
        known[ours[~raised]] = True
        outdated += pair.positions[theirs[raised]].tolist()
    return known, outdated


def same_content(these: pa.Table, those: pa.Table) -> bool:
    """Whether two sets of rows say the same, in whatever order and from whatever logs."""
    if len(these) != len(those):
        return False
    ours, theirs = (np.sort(_prints(rows, _CONTENT).row) for rows in (these, those))
    return np.array_equal(ours, theirs)


def _prints(rows: pa.Table, columns: Sequence[str]) -> Prints:
    # DuckDB's hash() differs between its versions: these are compared at once, and never stored.
    subject = ", ".join(f'"{name}"' for name in columns if name not in _FIGURES)
    figures = "".join(f', "{name}"::FLOAT' for name in columns if name in _FIGURES)
    personal = [f'"{name}" IS NOT NULL' for name in ("user", "session") if name in columns]
    numbered = [f"{name} IS NOT NULL" for name in ("search", "document") if name in columns]
    prints = select(
        f"""
        SELECT hash({subject}{figures}) AS row, hash({subject}) AS subject, epoch_us(time) AS time,
            "count", {" OR ".join(personal) or "false"} AS personal,
            (personal AND epoch_us(time) % 86400000000 != 0)
                OR {" OR ".join(numbered) or "false"} AS unique
        FROM cells
        """,
        with_columns(rows, {*columns, "count"}),
    )
    return Prints(*(column.to_numpy() for column in prints.columns))
