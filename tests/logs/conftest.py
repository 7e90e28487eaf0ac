import itertools

import pytest

from esqac.logs import LogOptions
from esqac.store import Store


@pytest.fixture
def read(tmp_path):
    """Ingest a log (text, bytes, a path or a DataFrame) into a new store, and give its searches."""
    numbers = itertools.count()

    def read(log, select="query", **options):
        number = next(numbers)
        if isinstance(log, str | bytes):
            data, log = log, tmp_path / f"log{number}.csv"
            log.write_bytes(data.encode() if isinstance(data, str) else data)
        read.store = Store(tmp_path / f"store{number}")
        read.report = read.store.ingest([log], LogOptions(**options))
        with read.store.connect() as db:
            rows = db.sql(f"SELECT {select} FROM searches ORDER BY time, query").fetchall()
        return [row[0] if len(row) == 1 else row for row in rows]

    return read
