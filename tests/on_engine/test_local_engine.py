"""The local engine, in a folder of its own so that no other engine is disturbed."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlsplit

import psutil
import pytest

from esqac.engine import local, local_folder
from esqac.errors import EsqacError

START = [sys.executable, "-c", "from esqac.engine import local; print(local.start('512m'))"]
as_root = pytest.mark.skipif(local_folder.account() is None, reason="needs root")


def request(url, method="GET", body=None):
    data = None if body is None else json.dumps(body).encode()
    asked = urllib.request.Request(url, data, {"content-type": "application/json"}, method=method)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(asked) as reply:
        return json.load(reply)


@pytest.fixture
def home(engine_home, monkeypatch):
    monkeypatch.setenv("ESQAC_ENGINE_HOME", str(engine_home))
    yield engine_home
    monkeypatch.undo()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ESQAC_ENGINE_HOME", str(engine_home))
        local.stop()


@pytest.fixture
def folder(engine_programs, home):
    own = local_folder.folder()
    local_folder.create(own)
    own.programs.symlink_to(engine_programs)
    return own


def test_the_life_of_an_engine(folder, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", "/nowhere")
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:+NoSuchOption")

    # A command is killed while it starts the engine. Two more then start it together.
    with subprocess.Popen(START) as killed:
        while not local.status().running and killed.poll() is None:
            time.sleep(0.05)
        killed.kill()
    pid = local.status().pid
    racers = [subprocess.Popen(START, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    # Reading to the end would never finish if the engine held a pipe.
    (url,) = {racer.communicate(timeout=600)[0].strip() for racer in racers}
    assert local.status() == local.EngineStatus(True, True, url, folder.version, pid, folder.path)
    assert local.running_url() == local.start() == url
    assert psutil.Process(pid).uids().real != 0

    (node,) = request(f"{url}/_nodes/http,transport,jvm")["nodes"].values()
    bound = node["http"]["bound_address"] + node["transport"]["bound_address"]
    assert {address.rpartition(":")[0] for address in bound} == {"127.0.0.1"}
    assert node["jvm"]["mem"]["heap_max_in_bytes"] == 512 << 20
    request(f"{url}/kept/_doc/1?refresh", "PUT", {"text": "still here"})

    # Another heap restarts it, with its indexes ready at once. Meanwhile a stranger takes its port.
    port = urlsplit(url).port
    with ThreadPoolExecutor(1) as background:
        restarting = background.submit(local.start, "600m")
        with taken(port):
            moved = restarting.result()
    assert urlsplit(moved).port in range(port + 1, port + 100)
    assert request(f"{moved}/kept/_count")["count"] == 1
    assert "-Xmx600m" in psutil.Process(local.status().pid).cmdline()

    assert local.stop()
    assert (local.stop(), local.running_url(), local.status().running) == (False, None, False)
    assert local._preferred_port(folder) == urlsplit(moved).port


def taken(port):
    """A server on `port`, as soon as the engine has left it."""
    for _ in range(6000):
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", port))
        time.sleep(0.02)
    pytest.fail("the engine kept its port")


def test_a_failed_start_quotes_its_cause(folder):
    data = folder.path / "data"
    data.mkdir()
    (data / "nodes").write_text("a file where the engine needs a folder")
    with pytest.raises(EsqacError, match=r"(?s)stopped while starting: .*Exception.*engine\.log"):
        local.start("512m")
    assert not local.status().running


def test_a_stale_process_id_harms_no_stranger(home):
    folder = local_folder.folder()
    local_folder.create(folder)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        state = {"format": 1, "pid": stranger.pid, "port": 20000}
        (folder.path / "state.json").write_text(json.dumps(state))
        assert (local.running_url(), local.stop()) == (None, False)
        stranger.communicate(b"\n")
    assert stranger.returncode == 0


def test_looking_creates_nothing(home):
    found = local.status()
    assert (found.installed, found.running, found.url, found.pid) == (False, False, None, None)
    assert not local.stop()
    assert list(home.iterdir()) == []


def test_a_failed_download_leaves_no_installation(home, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in ("HTTPS_PROXY", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        with pytest.raises(EsqacError, match=r"(?s)Cannot install OpenSearch.*Check the network"):
            local.start()
    assert not local.status().installed


@pytest.mark.parametrize("heap", ["lots", "3", "1m", "99999g", "-1g", "1g -Dx=y"])
def test_a_bad_heap_is_refused_before_any_download(home, heap):
    with pytest.raises(EsqacError, match="--heap is"):
        local.start(heap)
    assert list(home.iterdir()) == []


def test_each_version_has_its_own_folder(home, monkeypatch):
    monkeypatch.setenv("ESQAC_ENGINE_VERSION", "2.19.1")
    assert local.status().folder == home.resolve() / "2.19.1"
    monkeypatch.setenv("ESQAC_ENGINE_VERSION", "1.0")
    with pytest.raises(EsqacError, match=r"Choose 3\.5\.0 or 2\.19\.1"):
        local.status()


@as_root
@pytest.mark.parametrize(("mode", "message"), [(0o777, "can change"), (0o700, "cannot enter")])
def test_root_refuses_an_unsuitable_folder(home, mode, message):
    home.chmod(mode)
    with pytest.raises(EsqacError, match=message):
        local.start()


@as_root
def test_root_refuses_a_folder_that_another_user_owns(home):
    os.chown(home, *local_folder.account())
    with pytest.raises(EsqacError, match="can change"):
        local.start()
