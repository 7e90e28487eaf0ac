"""Real processes that are killed, crowded or starved, while a reader queries throughout."""

import json
import resource
import shutil
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

import orjson
import pytest

import esqac
from esqac import EngineError, EsqacError
from esqac.engine import connection
from esqac.jobs.site import opened
from tests.gateway import Call, gateway, refusal
from tests.made_logs import raw
from tests.operating import (
    assert_tidy,
    fresh,
    live_name,
    reading,
    served,
    start,
    stored_searches,
)
from tests.traffic import THINGS, searches


def add_day(number):
    Path("logs").mkdir(exist_ok=True)
    log = searches(number, queries=[f"new {number}", *THINGS])
    log.to_csv(f"logs/{number}.csv", index=False)


@pytest.fixture
def site(where):
    """An index of two days that remembers its folder of logs, with a reader on it."""
    add_day(0)
    add_day(1)
    esqac.build("logs", **where)
    with reading(where):
        yield where


@contextmanager
def held_at(through, method, part, *, after=False):
    """Stop the first such request at the gateway, before or `after` the engine has acted on it."""
    arrived, released = threading.Event(), threading.Event()

    def answer(call):
        if arrived.is_set() or call.method != method or part not in call.path:
            return call.forward()
        reply = call.forward() if after else None
        arrived.set()
        released.wait()
        return reply

    through.answer = answer
    try:
        yield arrived
    finally:
        released.set()


def wait_for(process, has_happened):
    while not has_happened():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.001)


def test_a_kill_at_any_stage_loses_nothing(site):
    store = site["store"]

    def at_line(title):
        def kill(begin):
            process = begin()
            assert any(line.startswith(title) for line in process.stderr)
            process.kill()
            return process

        return kill

    def at_new_file(pattern):
        def kill(begin):
            known = set(store.glob(pattern))
            wait_for(process := begin(), lambda: set(store.glob(pattern)) - known)
            process.kill()
            return process

        return kill

    def at_request(method, part, after=False):
        def kill(begin):
            with held_at(through, method, part, after=after) as arrived:
                wait_for(process := begin(), arrived.is_set)
                process.kill()
                process.wait()
            return process

        return kill

    stages = [
        (at_line("Reading logs"), False),
        (at_new_file("days/*/*.parquet"), False),
        (at_line("Choosing suggestions"), False),
        (at_new_file("published/*/*/*.parquet"), False),
        (at_request("POST", "/_bulk", after=True), False),
        (at_request("POST", "/_aliases"), False),
        (at_request("POST", "/_aliases", after=True), True),
        (at_request("PUT", "/_doc/journal"), True),
    ]
    with gateway(site["url"]) as through:
        for number, (kill, is_swapped) in enumerate(stages, 2):
            add_day(number)
            before = live_name(site)
            with kill(partial(start, site | {"url": through.url}, "refresh")) as process:
                assert process.wait() == -signal.SIGKILL
            assert (live_name(site) != before) == is_swapped
    assert esqac.refresh(**site).outcome == "unchanged"
    assert stored_searches(site) == 600 * (len(stages) + 2)
    assert served(site) == fresh(site, "logs")
    assert_tidy(site)


def test_refreshes_at_once_take_turns(site, monkeypatch):
    monkeypatch.setattr("esqac.store.disk.WAIT_SECONDS", 0.1)
    add_day(2)
    other = site | {"store": "other"}
    with gateway(site["url"]) as through:
        with held_at(through, "POST", "/_bulk") as arrived:
            wait_for(first := start(site | {"url": through.url}, "refresh"), arrived.is_set)
            with pytest.raises(EsqacError, match="Another esqac process is writing to the store"):
                esqac.refresh(**site)
            with pytest.raises(EsqacError, match=rf"Another esqac \(process {first.pid}"):
                esqac.refresh("logs", **other)
        assert "Published" in first.communicate()[1]

    add_day(3)
    racers = [start(one, "refresh") for one in (site, other)]
    said = [racer.communicate()[1] for racer in racers]
    assert 0 in [racer.returncode for racer in racers]
    assert all(r.returncode == 0 or "Another" in s for r, s in zip(racers, said, strict=True))
    assert stored_searches(site) == stored_searches(other) == 2400
    assert raw(site, "new 3") == ["new 3"]
    esqac.refresh(**site)
    assert_tidy(site)


def test_a_run_that_stalls_and_loses_its_lock_publishes_nothing(site):
    def overtaken(call):
        with stalled if "/_bulk" in call.path else nullcontext():
            if "/_bulk" in call.path and not winner:
                with opened(site) as same:
                    same.meta.change("lock", lambda lock: lock | {"until": 0})
                winner.append(esqac.refresh("logs", **site | {"store": "other"}).live.name)
        return call.forward()

    add_day(2)
    winner, stalled = [], threading.Lock()
    with gateway(site["url"], overtaken) as through, pytest.raises(EsqacError, match="stalls"):
        esqac.refresh(**site | {"url": through.url})
    assert [live_name(site)] == winner
    with opened(site) as same:
        assert len(same.meta.engine.request("GET", f"/{same.index}-*/_alias")) == 3


@pytest.fixture
def short_waits(monkeypatch):
    monkeypatch.setattr(connection, "PAUSES", (0.01,) * 6)


def rejecting(call, is_rejected, status, kind):
    """Index a bulk request's items, short of those that are to fail."""
    lines = call.body.splitlines(keepends=True)
    items = [b"".join(lines[at : at + 2]) for at in range(0, len(lines), 2)]
    verdicts = [is_rejected(number) for number in range(len(items))]
    if taken := [item for item, is_out in zip(items, verdicts, strict=True) if not is_out]:
        assert not json.loads(call.forward(b"".join(taken))[1])["errors"]
    failed = {"status": status, "error": {"type": kind, "reason": "made up"}}
    outcomes = [{"index": failed if is_out else {"status": 201}} for is_out in verdicts]
    return 200, orjson.dumps({"errors": any(verdicts), "items": outcomes})


def test_a_busy_engine_and_lost_replies_are_waited_out(site, short_waits):
    seen = Counter()

    def unreliable(call):
        """Each request is refused, then acted on with its reply lost, and then answered."""
        seen[key := (call.method, call.path, call.body)] += 1
        if seen[key] == 1:
            return refusal((429, 503, 504)[len(seen) % 3], "busy")
        if seen[key] == 2:
            call.forward()
            return None
        if "/_bulk" not in call.path:
            return call.forward()
        if len(call.body) > 20_000:
            return 413, b""
        return rejecting(call, lambda item: item % 2, 429, "es_rejected_execution_exception")

    add_day(2)
    with gateway(site["url"], unreliable) as through:
        assert esqac.refresh(**site | {"url": through.url}).outcome == "published"
    assert served(site) == fresh(site, "logs")
    assert_tidy(site)


def test_a_reply_that_never_comes_is_asked_for_again(site, short_waits, monkeypatch):
    monkeypatch.setattr(connection, "PATIENT", 3)
    add_day(2)
    with gateway(site["url"]) as through, held_at(through, "POST", "/_bulk", after=True):
        esqac.refresh(**site | {"url": through.url})
    assert raw(site, "new 2") == ["new 2"]


def test_an_index_that_cannot_be_filled_is_never_served(site, short_waits):
    lost = 200, b'{"errors": false}'
    faults = [
        (lambda call: refusal(429, "circuit_breaking_exception"), "429"),
        (lambda call: None, "Cannot reach"),
        (lambda call: rejecting(call, lambda n: n == 7, 400, "mapper_parsing"), "rejected 1 item"),
        (lambda call: rejecting(call, lambda n: n < 2, 429, "rejected"), "rejected 2 items"),
        (lambda call: lost, "holds 0 of"),
    ]
    add_day(2)
    before = live_name(site)
    with gateway(site["url"]) as through:
        for fault, message in faults:
            through.answer = lambda call, f=fault: (f if "/_bulk" in call.path else Call.forward)(
                call
            )
            with pytest.raises(EsqacError, match=message):
                esqac.refresh(**site | {"url": through.url})
            assert live_name(site) == before
            assert_tidy(site)
    assert not esqac.status(**site)["ok"]
    assert esqac.refresh(**site).outcome == "published"
    assert stored_searches(site) == 1800


def test_a_scroll_is_not_continued_twice(site):
    """The page of a lost reply would be skipped, and with it whatever was to be hidden."""

    def forgetful(call):
        reply = call.forward()
        return None if call.path.startswith("/_search/scroll?") else reply

    with gateway(site["url"], forgetful) as through, pytest.raises(EngineError):
        esqac.block("new 0", **site | {"url": through.url})
    assert sum(call.path.startswith("/_search/scroll?") for call in through.calls) == 1
    assert esqac.refresh(**site).outcome == "repaired"


@pytest.fixture
def small_disk(tmp_path):
    """A folder, and a function that gives the options under which a process finds it full."""
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder]
    try:
        subprocess.run(mount, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):

        @contextmanager
        def limited(room):
            yield {"preexec_fn": partial(resource.setrlimit, resource.RLIMIT_FSIZE, (1024, 1024))}

        yield folder, limited
        return

    @contextmanager
    def filled(room):
        (folder / "filler").write_bytes(bytes(shutil.disk_usage(folder).free - room))
        yield {}
        (folder / "filler").unlink()

    try:
        yield folder, filled
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_under_the_store(where, small_disk):
    folder, full = small_disk
    where |= {"store": folder / "store"}
    add_day(0)
    add_day(1)
    esqac.build("logs", **where)
    before = live_name(where)

    def assert_fails(room):
        with full(room) as options:
            process = start(where, "refresh", **options)
            said = process.communicate()[1]
        assert (process.returncode, live_name(where)) == (1, before)
        assert "Traceback" not in said
        assert "free space" in said

    with reading(where):
        add_day(2)
        assert_fails(room=0)
        assert stored_searches(where) == 1200
        esqac.ingest("logs", **where)
        assert_fails(room=16384)
        assert esqac.refresh(**where).outcome == "published"
    assert stored_searches(where) == 1800
    assert_tidy(where)
