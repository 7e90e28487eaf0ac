"""A made-up log with everything in it that counting treats specially."""

import random
from datetime import date, datetime, time, timedelta

import pandas as pd
import pytest

from tests.counted_logs import content

END = date(2025, 11, 30)

_QUERIES = ["shoes", "Shoes", "shoes red", "red shoes", "keyboard", "keybaord", "東京", "zzz"]


def lifelike(clicks=False, crowd=40):
    chance, rows = random.Random(5), []

    def search(ago, second, query, user, **more):
        when = datetime.combine(END - timedelta(ago), time()) + timedelta(seconds=second)
        rows.append({"time": when, "query": query, "user": user, "hits": 5, **more})

    for ago in [*range(8), 21, 22, 60, *range(355, 375, 3), 410, 411, 700]:
        for person in chance.sample(range(4 * crowd), crowd):
            who = chance.choice([f"u{person}"] * 6 + ["", "-"])
            start, area = chance.randrange(80_000), chance.choice(["Nara", "Oslo", None])
            for turn in range(chance.choice([1, 1, 2, 3])):
                [query] = chance.choices(_QUERIES, [30, 4, 6, 3, 20, 1, 8, 2])
                search(
                    *(ago, start + turn * chance.choice([3, 40, 40, 900]), query, who),
                    session=chance.choice([f"s{person}-{ago}"] * 3 + [None]),
                    source=chance.choice(["typed"] * 8 + ["suggestion"]),
                    area=area,
                    genre="shop" if "shoes" in query else None,
                    hits=0 if query == "zzz" else chance.randrange(1, 50),
                    value=chance.choice([0, 0, 12.5]),
                    **({"clicked": chance.choice([None, "p1", "p1"])} if clicks else {}),
                )
        for letters in range(1, 9):
            search(ago, 500 + letters, "umbrella"[:letters], f"typist{ago}")
        for turn, query in enumerate(["tea", "tea cup", "tea cup blue", "tea cup blue big"]):
            search(ago, 40_000 + 60 * turn, query, f"slow{ago}")
        if 355 <= ago < 375:
            for person in range(4):
                search(ago, 9000 + person, "advent calendar", f"a{person}")
    for bot in range(3):
        for turn in range(110):
            search(21, 100 + 30 * turn, "buy my pills", f"bot{bot}")
    for person, ago in enumerate((4, 22, 60)):
        search(ago, 7000, "three people", f"p{person}")
        search(ago, 8000, "two people", f"q{person % 2}")
    return pd.DataFrame(rows).sort_values("time")


def assert_same(found, expected, but=()):
    """Equal snapshots, except that raw counts may be summed in another order."""
    found, expected = content(found), content(expected)
    for ours, theirs in zip(found.pop("counts"), expected.pop("counts"), strict=True):
        assert ours == pytest.approx(theirs, rel=1e-5)
    for name in expected.keys() - set(but):
        assert found[name] == expected[name], name
