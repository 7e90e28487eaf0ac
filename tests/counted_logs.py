"""Small made-up logs, counted into snapshots."""

import tempfile
from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd

from esqac.rules import Rules
from esqac.settings import BuildSettings
from esqac.signals.declared import AREA, CONTEXT_LEVEL, GENERAL, LEVEL
from esqac.snapshot import snapshot
from esqac.store import Store

TODAY = date(2025, 12, 1)
"""The day after the made-up logs end: a Monday."""


def ago(days, seconds=0):
    return datetime.combine(TODAY - timedelta(days), time(12)) + timedelta(seconds=seconds)


def searched(query, users, days_ago=1, **columns):
    """One search by each of `users`: a list, or a number of people who search nothing else."""
    if isinstance(users, int):
        users = [f"{query}/{days_ago}/{columns}/{n}" for n in range(users)]
    return [{"time": ago(days_ago), "query": query, "user": user, **columns} for user in users]


def daily(query, count, days=(1,), **columns):
    """A pre-aggregated row for each of `days` ago."""
    return [
        {"time": ago(day).date().isoformat(), "query": query, "count": count, **columns}
        for day in days
    ]


def stored(*parts):
    store = Store(tempfile.mkdtemp(dir=".") + "/store")
    store.ingest([pd.DataFrame([row for part in parts for row in part])])
    return store


def counted(*parts, as_of=None, rules=None, **settings):
    return snapshot(stored(*parts), as_of, BuildSettings(**settings), rules or Rules())


def texts(found):
    return found.texts.to_pylist()


def held(found):
    return {row["query"]: row["reason"] for row in found.held_back.to_pylist()}


def merges(found):
    shown = texts(found)
    return {
        row["query"]: (shown[row["suggestion"]], row["reason"])
        for row in found.spellings.to_pylist()
    }


def keys(found, text):
    mine = found.keys.filter(found.keys["suggestion"].to_numpy() == texts(found).index(text))
    return {key.strip() for key in mine["key"].to_pylist()}


def signal(found, name, matrix="levels"):
    column = [declared.name for declared in GENERAL].index(name)
    return dict(zip(texts(found), getattr(found, matrix)[:, column].tolist(), strict=True))


def within(found, name, column="areas"):
    """The level of each suggestion that has one in this area or genre."""
    context, shown = getattr(found, column), texts(found)
    mine = np.array(context.names, object)[context.name] == name
    entries = zip(context.suggestion[mine], context.level[mine].tolist(), strict=True)
    return {shown[suggestion]: level for suggestion, level in entries}


def ranking(found, area=None, **weights):
    """All texts by their score, under the default weights but for those given."""
    factors = [weights.get(declared.name, declared.weight) * LEVEL for declared in GENERAL]
    scores = dict(zip(texts(found), found.levels @ factors, strict=True))
    for text, level in within(found, area).items():
        scores[text] += AREA.weight * CONTEXT_LEVEL * level
    return sorted(scores, key=lambda text: -scores[text])


def content(found):
    """All of a snapshot, in a form that compares."""

    def plain(value):
        if hasattr(value, "to_pylist"):
            return value.to_pylist()
        if hasattr(value, "__dataclass_fields__"):
            return {name: plain(part) for name, part in vars(value).items()}
        return value.tolist() if isinstance(value, np.ndarray) else value

    return plain(found)
