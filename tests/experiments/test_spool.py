import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pyarrow as pa
import pytest

import esqac
from esqac import EsqacError
from esqac.experiments import Event, Spool, SpoolUnavailableError
from esqac.experiments.tally import tally
from esqac.logs import ids
from esqac.store.users import Users, is_nobody
from tests.experiments.simulated_users import experiment
from tests.made_logs import by_users

POSTED = {"kind": "selection", "experiment": "trial", "unit": "ann", "rank": 2}


@pytest.fixture
def spool(tmp_path):
    return Spool(tmp_path / "st[o]re")


def shown(unit, name="trial"):
    return Event("exposure", name, unit, "default")


def records(spool):
    return [json.loads(line) for path in spool.files() for line in path.read_text().split()]


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "search"},
        {"kind": ["exposure"]},
        {"experiment": "../notes/x"},
        {"unit": None},
        {"unit": ""},
        {"unit": "undefined"},
        {"unit": "x" * 201},
        {"unit": "\ud800"},
        {"unit": True},
        {"variant": "<b>"},
        {"rank": 0},
        {"rank": 1.5},
        {"rank": "1"},
        {"rank": True},
        {"keystrokes": 10**400},
        {"value": float("nan")},
        {"value": 1e300},
        {"time": -1},
        {"team": "c"},
        {"query": "red shoes"},
    ],
)
def test_a_bad_event_is_refused_briefly(fault):
    with pytest.raises(EsqacError) as refusal:
        Event.from_dict(POSTED | fault)
    assert len(str(refusal.value)) < 250


def test_the_sender_chooses_neither_variant_nor_time_nor_experiment():
    trial = replace(experiment(), started_at="2026-03-10T00:00:00+00:00")
    event = Event.from_dict(POSTED | {"variant": "mine", "time": 5})
    assert trial.admit(event).variant == trial.assign("ann").name
    assert trial.admit(event).time > 5
    for other in (replace(trial, name="other"), replace(trial, stopped_at=trial.started_at)):
        with pytest.raises(EsqacError, match="not running"):
            other.admit(event)


def test_units_are_hashed_as_the_log_s_users_are(spool):
    spool.append(shown("ann@example.com"))
    users = Users(spool.store)
    given = ["ann@example.com", " 42 ", "42.0", "東京", "-7.0", "4.00", "Nobody"]
    assert list(map(users.hashed, given)) == (
        ids.hash_ids("user", pa.array(given), users.key).to_pylist()
    )
    assert all(is_nobody(name.upper()) for name in ids._PLACEHOLDERS)
    assert b"ann" not in spool.files()[0].read_bytes()


def test_events_are_not_searches(spool):
    spool.store.ingest([by_users({"red shoes": ["ann"]})])
    before = spool.store.revision
    spool.append(Event.from_dict(POSTED))
    assert (spool.store.revision, sum(spool.store.days().values())) == (before, 1)


def test_forget_reaches_the_spool_and_a_service_that_is_running(spool):
    for unit in ("ann", "bob", "ann"):
        spool.append(shown(unit))
    spool.append(shown("ann", "older"))
    assert esqac.forget("ann", store=spool.store.path).events_removed == 3
    assert not spool.append(shown("ann"))
    assert spool.append(shown("bob"))
    assert [int(one["unit"]) for one in records(spool)] == [Users(spool.store).hashed("bob")] * 2


def test_threads_processes_and_a_purge_lose_nothing(spool):
    spool.append(shown("gone"))
    program = (
        "import sys; from esqac.experiments import *; spool = Spool(sys.argv[1])\n"
        "for n in range(1500):\n"
        "    for unit in ('gone', 'kept'): spool.append(Event('exposure', 'trial', unit))"
    )
    others = [subprocess.Popen([sys.executable, "-c", program, spool.store.path]) for _ in "12"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(spool.append, [shown("kept")] * 1000))
    spool.store.forget(["gone"])
    spool.purge()
    assert [other.wait() for other in others] == [0, 0]
    assert [int(one["unit"]) for one in records(spool)] == [
        Users(spool.store).hashed("kept")
    ] * 4000


def test_a_full_spool_refuses_and_keeps_what_it_has(spool):
    spool.max_bytes = 3 << 20
    for name in ("one", "two"):
        spool.append(shown("ann", name))
    with pytest.raises(SpoolUnavailableError, match="experiment discard"):
        spool.append(shown("ann", "three"))
    assert len(records(spool)) == 2
    assert spool.discard("one") > 0
    assert spool.append(shown("ann", "three"))


def test_a_line_cut_short_spoils_no_other(spool):
    spool.append(shown("ann"))
    with spool.files()[0].open("ab") as file:
        file.write(b'\n{"unit":"123","kind":"expo')
    spool.append(shown("bob"))
    assert len(tally(experiment(), spool.store, [], []).users) == 2


def test_a_newer_format_is_refused(spool):
    spool.append(shown("ann"))
    (spool.folder / "trial@2030-01-01-000.v2.jsonl").touch()
    with pytest.raises(EsqacError, match="Upgrade"):
        spool.files("trial")
