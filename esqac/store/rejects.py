"""The files in which rejected rows are kept for a person to look at."""

import csv
import io
from collections.abc import Collection, Iterable, Sequence
from datetime import date

from esqac.logs.columns import shown
from esqac.logs.reader import Tally
from esqac.store.disk import Disk, token

KEPT_FILES = 30

_HEADER = ("log", "line", "reason", "value", "query", "user_hash")


def keep_rejects(disk: Disk, tallies: Iterable[Tally], newest: date) -> str | None:
    """The name of a new CSV file of the rejected rows, if there are any.

    It is dated by the store's `newest` day, from which it ages.
    """
    rows = [
        (_inert(t.log), str(r.line), r.reason, _inert(r.value), _inert(r.query), _label(r.user))
        for t in tallies
        for r in t.rejects
    ]
    return _write(disk, rows, newest) if rows else None


def day_of(name: str) -> date:
    return date.fromisoformat(name.removeprefix("rejects/")[:8])


def purge_rejects(disk: Disk, name: str, users: Collection[int]) -> str:
    """The name of a file like `name` without the rows of these users."""
    labels = {_label(user) for user in users}
    _, *rows = csv.reader(io.StringIO(disk.read(name).decode("utf-8-sig")))
    kept = [row for row in rows if not labels.intersection(row[-1:])]
    return name if len(kept) == len(rows) else _write(disk, kept, day_of(name))


def _write(disk: Disk, rows: Iterable[Sequence[str]], day: date) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_HEADER, *rows])
    name = f"rejects/{day:%Y%m%d}-{token()}.csv"
    with disk.create(name) as file:
        file.write(text.getvalue().encode("utf-8-sig"))
    return name


def _inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula, nor a terminal as a command."""
    text = shown(text, 1000)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text


def _label(user: int | None) -> str:
    return "" if user is None else f"u{user:016x}"
