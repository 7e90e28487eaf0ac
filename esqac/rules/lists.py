"""Reading a site's own lists: a catalogue, readings, parents and adult terms."""

import math
import os
import re
from itertools import pairwise
from pathlib import Path

from esqac.errors import EsqacError
from esqac.rules.checks import check_text
from esqac.rules.model import Curated, add_parent
from esqac.rules.tables import Table, at, read_table
from esqac.text import context_key, identity

File = str | os.PathLike[str]

_COLUMNS = {
    "text": "text suggestion query keyword searchterm term phrase word surface name productname "
    "title product 表記 単語 キーワード 商品名 名前 名称 关键词",
    "reading": "reading readings yomi yomigana furigana kana pinyin "
    "読み 読み仮名 よみがな ふりがな 拼音",
    "count": "count searches weight popularity frequency 回数 検索回数",
    "area": "area region 地域 エリア",
    "genre": "genre category ジャンル カテゴリ カテゴリー",
}
_TOTALS = ("total", "grandtotal", "合計", "総計")
_LEVELS = (
    # Column names in a parents file, from the innermost level outwards.
    "child 子 name area genre place エリア ジャンル",
    "station 駅",
    "subcategory subgenre 小分類",
    "city town 市 市区町村",
    "category 中分類 カテゴリ",
    "prefecture state province 都道府県 県",
    "department region 大分類 地方",
    "country 国",
    "parent parentarea parentgenre parentcategory parentname 親",
    "grandparent",
)


def read_curated(file: File) -> tuple[Curated, ...]:
    """A catalogue: one text a line, or a table with text, reading, count, area and genre."""
    path = Path(file)
    table = read_table(path, _names_text, plain=True)
    if not (table.header or table.rows):
        raise EsqacError(
            f"{path} is empty.\nTo withdraw the curated list, give a file with only the line: text"
        )
    found = _columns(table.header) if table.header else _unnamed_columns(path, table)
    cells = {
        name: [
            row[found[name]] if found.get(name, len(row)) < len(row) else ""
            for _, row in table.rows
        ]
        for name in _COLUMNS
    }
    entries = []
    for i, count in enumerate(_numbers(cells["count"])):
        (line, row), text = table.rows[i], cells["text"][i]
        with at(path, line):
            _check_width(table, row)
            if count is not None and math.isnan(count):
                raise EsqacError(f"The count {cells['count'][i]!r} is no number.\nCorrect it.")
            readings, area, genre = _split(cells["reading"][i]), cells["area"][i], cells["genre"][i]
            entries.append(
                Curated(
                    text, readings, 1.0 if count is None else count, area or None, genre or None
                )
            )
    if "count" in found and entries and identity(entries[-1].text) in _TOTALS:
        del entries[-1]  # A spreadsheet's last row.
    return tuple(entries)


def read_readings(file: File) -> dict[str, tuple[str, ...]]:
    """Rows of a text and its readings: in further cells, in further rows, or with | between."""
    path = Path(file)
    table = read_table(path, lambda row: {"text", "reading"} <= _columns(row).keys(), plain=False)
    readings: dict[str, tuple[str, ...]] = {}
    for line, row in table.rows:
        text, given = row[0], row[1:]
        if table.header:
            cells = row + [""] * len(table.header)
            text = cells[_columns(table.header)["text"]]
            given = [cells[i] for i, name in enumerate(table.header) if _is("reading", name)]
            given += row[len(table.header) :]
        with at(path, line):
            entry = Curated(text, _split("|".join(given)))
            if not (entry.readings or table.header):
                raise EsqacError(f"{text!r} has no reading.\nWrite each row as text,reading.")
        if entry.readings:
            readings[text] = tuple(dict.fromkeys(readings.get(text, ()) + entry.readings))
    return readings


def read_parents(file: File) -> dict[str, str]:
    """Rows of child,parent. Further cells carry the path on outwards: station,city,prefecture."""
    path = Path(file)
    table = read_table(path, lambda row: len(_levels(row)) > 1, plain=False)
    order = _levels(table.header or [])
    named = {identity(name) for name in table.header or [] if name}
    if len(order) < len(named) and not named & {"parent", "親"}:
        order = []  # Some level has a name of the site's own: go by position.
    parents: dict[str, str] = {}
    above: dict[str, str] = {}
    for line, row in table.rows:
        if order and table.header:
            row = [row[i] for i in order if i < len(row)] + row[len(table.header) :]
        names = [name for name in row if name]
        with at(path, line):
            for child, parent in pairwise(names):
                # A city may share its state's name.
                if len(names) == 2 or context_key(child) != context_key(parent):
                    add_parent(above, child, parent)
                    parents[child] = parent
    if table.rows and not parents:
        raise EsqacError(f"{path} names no parent.\nWrite each row as child,parent.")
    return parents


def read_adult_terms(file: File) -> tuple[str, ...]:
    """One term a line, to stand in for the shipped list. An empty file turns the filter off."""
    path = Path(file)
    table = read_table(path, _names_text, plain=True)
    column = _columns(table.header)["text"] if table.header else None
    terms = []
    for line, row in table.rows:
        with at(path, line):
            for term in filter(None, row if column is None else row[column : column + 1]):
                check_text(term, "The term")
                terms.append(term)
    return tuple(dict.fromkeys(terms))


def _is(column: str, name: str) -> bool:
    return identity(name).rstrip("0123456789") in map(identity, _COLUMNS[column].split())


def _columns(header: list[str]) -> dict[str, int]:
    names = [identity(name) for name in header]
    found: dict[str, int] = {}
    for column, usual in _COLUMNS.items():
        for name in map(identity, usual.split()):
            for spelling in {name, f"{name}s", f"{name}1"} & set(names):
                found.setdefault(column, names.index(spelling))
    return found


def _names_text(row: list[str]) -> bool:
    return "text" in _columns(row)


def _levels(header: list[str]) -> list[int]:
    """The positions of the columns that name a level, innermost first."""
    rank = {identity(name): i for i, level in enumerate(_LEVELS) for name in level.split()}
    ranked = [(rank[name], i) for i, name in enumerate(map(identity, header)) if name in rank]
    return [position for _, position in sorted(ranked)]


def _unnamed_columns(path: Path, table: Table) -> dict[str, int]:
    """With no header, the text comes first, and only counts and kana are told by their looks."""
    found = {"text": 0}
    for line, row in table.rows:
        for position, cell in enumerate(row[1:], 1):
            is_count = re.fullmatch(r"\d[\d., ]*", cell)
            is_kana = re.fullmatch(r"[ぁ-ゟァ-ヿｦ-ﾟ |;、/]+", cell)
            column = "count" if is_count else "reading" if is_kana else None
            if cell and not (column and found.setdefault(column, position) == position):
                raise EsqacError(
                    f"{path}, line {line}: it is unclear what {cell[:60]!r} is.\nAdd a header that "
                    "names the columns: text, and any of reading, count, area and genre."
                )
    return found


def _check_width(table: Table, row: list[str]) -> None:
    if table.header and len(row) > len(table.header):
        raise EsqacError(
            f"The row has {len(row)} cells, and the header {len(table.header)}.\n"
            "Put quotes around a text that holds the separator."
        )


def _split(readings: str) -> tuple[str, ...]:
    return tuple(filter(None, (part.strip() for part in re.split(r"[|｜;；、,/／]", readings))))


def _numbers(cells: list[str]) -> list[float | None]:
    """None for a blank cell, NaN for one that is no number."""
    import pyarrow as pa

    from esqac.logs.numbers import read_numbers

    if not any(cells):
        return [None] * len(cells)
    return list(read_numbers("count", pa.array([cell or None for cell in cells])).to_pylist())
