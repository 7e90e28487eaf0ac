"""CSV and its kin, with exact line numbers, and no stray quote swallowing the rows after it."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from esqac.logs.cells import Broken, Cells, Chunk, unused_names
from esqac.logs.columns import Reading, match_columns, missing_columns, require_columns
from esqac.logs.files import LogFile
from esqac.logs.lines import MAX_LINE_BYTES, Block, read_blocks

HEADER_WITHIN = 50
"""Lines of titles and notes that may stand above the header."""

_SEPARATORS = ",\t;|"
_MAX_RECORD_LINES = 100
_TIME = re.compile(r"\d{4}|\d[-/.:]\d")
_QUOTED = r'"(?:[^"]|"")*"'


@dataclass(frozen=True)
class _Layout:
    separator: str
    width: int
    header_line: int
    found: dict[str, int]

    def fit(self, cells: list[str]) -> list[str] | None:
        """The used cells of a row, which may lack its optional last cells or have empty extras."""
        needed = [at for name, at in self.found.items() if name in ("time", "query", "count")]
        if len(cells) <= max(needed) or any(cell.strip() for cell in cells[self.width :]):
            return None
        return [cells[at] if at < len(cells) else "" for at in self.found.values()]


def find_header(rows: Sequence[Sequence[str]], reading: Reading) -> int:
    """The first row that names the needed columns, else the one that looks most like a header."""

    def likeness(at: int) -> tuple[int, int]:
        found = match_columns(rows[at][:1000], reading)
        if not missing_columns(list(found), reading):
            return 1000, 0
        return len(found), sum(map(bool, rows[at]))

    return max(range(len(rows)), key=likeness)


def open_delimited(file: LogFile, encoding: str, top: Sequence[str], reading: Reading) -> Cells:
    """`top` holds the file's first lines."""
    rows = [
        [name.strip() for name in _split(line[:20_000], separator) or line.split(separator)]
        for line in top
        for separator in _SEPARATORS
    ]
    best = find_header(rows, reading)
    header = rows[best]
    found = require_columns(file.name, header, reading)
    line, separator = divmod(best, len(_SEPARATORS))
    layout = _Layout(_SEPARATORS[separator], len(header), line + 1, found)
    return Cells(lambda: _chunks(file, encoding, layout), unused_names(header, found), encoding)


def _chunks(file: LogFile, encoding: str, layout: _Layout) -> Iterator[Chunk]:
    blocks = read_blocks(file, encoding)
    block, taken = next(blocks, None), max(layout.header_line, file.first_line - 1)
    while block:
        following = next(blocks, None)
        if taken < block.first_line + block.count - 1:
            chunk, taken = _parse(block, following, taken, layout)
            yield chunk
        block = following


def _parse(block: Block, following: Block | None, taken: int, layout: _Layout) -> tuple[Chunk, int]:
    """The rows that start in `block` after line `taken`, and the last line that they take.

    Arrow parses the lines that are one regular row each. The few others are looked at in turn.
    """
    lines = block.lines()
    numbers = np.arange(block.count) + block.first_line
    regular = numbers > taken
    odd = pc.binary_length(lines).to_numpy() > MAX_LINE_BYTES
    if b'"' in block.data:
        separator = re.escape(layout.separator)
        cell = (
            f'(?:{_QUOTED}|[^" {separator}][^{separator}]*| +(?:[^" {separator}][^{separator}]*)?|)'
        )
        well_quoted = pc.match_substring_regex(lines, f"^{cell}(?:{separator}{cell})*\n$")
        odd |= ~well_quoted.to_numpy(zero_copy_only=False)

    mended: list[list[str | int]] = []
    broken: list[Broken] = []

    def mend(number: int, text: str, cells: list[str] | None) -> None:
        if cells is not None:
            mended.append([*cells, number])
        elif text.strip(layout.separator + " \t\n\0\x1a") and not text.startswith("#"):
            too_long = len(text.encode()) > MAX_LINE_BYTES
            reason = "line over 1 MB" if too_long else "wrong number of fields"
            # A column that esqac does not read may hold anything, such as addresses.
            all_read = len(set(layout.found.values())) == layout.width
            broken.append(Broken(number, reason, text.rstrip("\n")[:1000] * all_read))

    if (odd & regular).any():
        ahead = pa.concat_arrays(
            [lines, following.lines()[:_MAX_RECORD_LINES]] if following else [lines]
        )
        for at in np.flatnonzero(odd & regular).tolist():
            if regular[at]:
                cells, length = _odd_record(ahead, at, layout)
                mend(block.first_line + at, lines[at].as_py(), cells)
                regular[at : at + length] = False
                taken = block.first_line + at + length - 1

    data = pa.py_buffer(block.data)
    if not regular.all():
        lines, numbers = lines.filter(regular), numbers[regular]
        data = lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py() or 0]
    table, misfits = _parse_regular(data, layout)
    for at in misfits:
        text = lines[at].as_py()
        mend(int(numbers[at]), text, layout.fit(_split(text, layout.separator) or []))
    table = table.append_column("line", pa.array(np.delete(numbers, misfits)))
    if mended:
        extra = pa.table(list(map(list, zip(*mended, strict=True))), schema=table.schema)
        table = pa.concat_tables([table, extra]).sort_by("line")
    return Chunk(table, broken, open_line=block.first_line if block.is_open else None), taken


def _parse_regular(data: pa.Buffer, layout: _Layout) -> tuple[pa.Table, list[int]]:
    """The rows of the right width, and the positions of the other lines."""
    misfits: list[int] = []
    if not data.size:
        return pa.schema([(name, pa.string()) for name in layout.found]).empty_table(), misfits

    def skip(row: pyarrow.csv.InvalidRow) -> str:
        misfits.append(row.number - 1)
        return "skip"

    used = sorted({str(at) for at in layout.found.values()})
    table = pyarrow.csv.read_csv(
        data,
        pyarrow.csv.ReadOptions(
            column_names=[str(at) for at in range(layout.width)],
            use_threads=False,
            block_size=data.size + 1,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=layout.separator, ignore_empty_lines=False, invalid_row_handler=skip
        ),
        pyarrow.csv.ConvertOptions(
            include_columns=used, column_types=dict.fromkeys(used, pa.string()), check_utf8=False
        ),
    )
    return pa.table({name: table[str(at)] for name, at in layout.found.items()}), misfits


def _odd_record(lines: pa.Array, at: int, layout: _Layout) -> tuple[list[str] | None, int]:
    """The used cells of the record that starts on line `at`, and how many lines it takes."""
    first: str = lines[at].as_py()
    if len(first.encode()) > MAX_LINE_BYTES:
        return None, 1
    literal = first.rstrip("\n").split(layout.separator)
    text = ""
    for length in range(1, min(_MAX_RECORD_LINES, len(lines) - at) + 1):
        line = lines[at + length - 1].as_py()
        # Two lines that are each a dated row of the right width are not one quoted cell.
        if length > 1 and _is_row(first, layout) and _is_row(line, layout):
            break
        text += line
        if '"' in line and (cells := _split(text, layout.separator)) is not None:
            if (used := layout.fit(cells)) is not None:
                return used, length
            break
    # Exporters that do not double quotes write them after a backslash, or leave them as typed.
    if '\\"' in first and (cells := _split(first.replace('\\"', '""'), layout.separator)):
        return layout.fit(cells), 1
    return (layout.fit(literal) if len(literal) == layout.width else None), 1


def _is_row(line: str, layout: _Layout) -> bool:
    cells = line.split(layout.separator)
    return len(cells) == layout.width and bool(_TIME.search(cells[layout.found["time"]]))


def _split(record: str, separator: str) -> list[str] | None:
    """The cells of one record; None where its quotes do not pair up."""
    try:
        return next(csv.reader([record], delimiter=separator, strict=True, skipinitialspace=True))
    except csv.Error:
        return None
