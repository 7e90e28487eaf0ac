"""Real esqac processes, a reader beside them, and what they should leave behind."""

import os
import subprocess
import sys
import threading
from contextlib import contextmanager

import esqac
from esqac.index import builds
from esqac.jobs.site import opened
from esqac.store import Store
from tests.traffic import THINGS


def start(where, *arguments, **options):
    settings = {f"ESQAC_{name.upper()}": str(value) for name, value in where.items()}
    command = [sys.executable, "-m", "esqac", *map(str, arguments)]
    return subprocess.Popen(
        command, env=os.environ | settings, stderr=subprocess.PIPE, text=True, **options
    )


@contextmanager
def reading(where, tolerated=()):
    """Query throughout. Any error but the `tolerated`, or a list that lacks a thing, fails."""
    faults, answers, done = [], [], threading.Event()

    def read():
        with esqac.Suggester(where["url"], where["index"]) as suggester:
            while not done.wait(0.02):
                try:
                    found = {one.text for one in suggester.suggest("", size=100)}
                except Exception as error:
                    if not isinstance(error, tolerated):
                        faults.append(error)
                else:
                    answers.append(len(found))
                    faults.extend(set(THINGS) - found)

    reader = threading.Thread(target=read)
    reader.start()
    try:
        yield answers
    finally:
        done.set()
        reader.join()
    assert faults == []
    assert answers


def served(where, prefixes=("", "r", "te", "large ", "n")):
    """Lists with their scores and signals."""
    with esqac.Suggester(where["url"], where["index"]) as suggester:
        return [suggester.suggest(prefix, size=100, signals=True) for prefix in prefixes]


def fresh(where, *logs, **options):
    """What a build from nothing serves."""
    other = where | {"index": f"{where['index']}.fresh", "store": f"{where['store']}.fresh"}
    esqac.build(*logs, **other, **options)
    return served(other)


def live_name(where):
    with opened(where) as site:
        return site.live().name


def stored_searches(where):
    with Store(where["store"]).connect() as db:
        return db.sql('SELECT sum("count") FROM searches').fetchall()[0][0]


def assert_tidy(where):
    with opened(where) as site:
        kept = builds.kept(site.meta)
        there = site.meta.engine.request("GET", f"/{site.index}-*/_alias")
        assert there.keys() == {f"{site.index}-meta", *(build.name for build in kept)}
        assert {one.name for one in site.snapshots.iterdir()} <= {one.snapshot for one in kept}
        folder, named = site.store.path, site.store.disk.manifest().files()
        assert {str(file.relative_to(folder)) for file in folder.glob("days/*/*")} <= named
        assert [*folder.glob("scratch/*"), *folder.rglob(".*.draft")] == []
