import pytest

from esqac.store import Store


@pytest.fixture(autouse=True)
def no_outside_key(monkeypatch):
    monkeypatch.delenv("ESQAC_HASH_KEY", raising=False)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture
def log(tmp_path):
    """Write a log from its header and rows."""

    def log(name, *lines):
        path = tmp_path / name
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return path

    return log


@pytest.fixture
def ask(store):
    def ask(sql):
        with store.connect() as db:
            return db.sql(sql).fetchall()

    return ask


@pytest.fixture
def counts(ask):
    return lambda: dict(ask("SELECT query, sum(count) FROM searches GROUP BY query"))
