"""A cluster of these tests' own, whose nodes are killed."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

import esqac
from esqac import EngineError
from esqac.engine import local_folder
from esqac.engine.connection import Engine
from esqac.engine.local_launch import launch, lone_node, wait_until_serving
from esqac.settings import Settings
from tests.gateway import gateway
from tests.made_logs import counts
from tests.operating import assert_tidy, reading, served
from tests.traffic import THINGS


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as held:
        return held.getsockname()[1]


class Node:
    def __init__(self, home, programs, name, leader_port):
        self.folder = local_folder.Folder(home / name, local_folder.folder().version)
        local_folder.create(self.folder)
        self.folder.programs.symlink_to(programs)
        port = free_port()
        self.url, self.process = f"http://127.0.0.1:{port}", None
        self.settings = lone_node(port) | {
            "node.name": name,
            "node.roles": ["data", *["cluster_manager"] * (name == "leader")],
            "http.port": port,
            "transport.port": leader_port if name == "leader" else 0,
            "discovery.seed_hosts": [f"127.0.0.1:{leader_port}"],
            "cluster.initial_cluster_manager_nodes": ["leader"],
        }
        del self.settings["discovery.type"]

    def start(self):
        self.process = psutil.Process(launch(self.folder, 384, self.settings))

    def wait(self):
        wait_until_serving(self.folder, self.process.is_running)

    def kill(self):
        with suppress(psutil.NoSuchProcess):
            if self.process:
                self.process.kill()
                self.process.wait(60)


@pytest.fixture
def nodes(engine_home, engine_programs):
    leader_port = free_port()
    both = [Node(engine_home, engine_programs, name, leader_port) for name in ("leader", "other")]
    yield both
    for node in both:
        node.kill()


def catalogue(day, size):
    """Many equal counts, so that the order of ties is compared too."""
    others = {f"item {number:x} of lot {number % 7}": 5 + number % 4 for number in range(size)}
    log = counts(dict.fromkeys(THINGS, 900) | others, time=f"2026-03-{day}")
    return log.assign(area=pd.Series(["North", "South", "East"] * len(log)))


def test_a_restart_in_mid_bulk_and_then_the_loss_of_a_node(nodes, where, monkeypatch):
    # A loaded machine can take longer to restart a node than a job would wait.
    monkeypatch.setattr("esqac.engine.connection.PAUSES", (0.5,) * 1200)
    leader, other = nodes
    leader.start()
    logs = [catalogue(10, 300), catalogue(11, 13_000)]
    esqac.build(*logs, **where)
    leader.wait()
    own = {"url": leader.url, "index": "shop", "store": Path("own")}
    esqac.build(logs[0], shards=3, **own)

    bulks, killed = [], threading.Event()

    def killing(call):
        if "/_bulk" in call.path:
            bulks.append(call)
            if len(bulks) == 3:
                leader.kill()
                killed.set()
        return call.forward()

    # While the only node is down a reader gets errors, but never a partial list.
    with (
        gateway(leader.url, killing) as through,
        reading(own, tolerated=EngineError),
        ThreadPoolExecutor(1) as background,
    ):
        refreshing = background.submit(esqac.refresh, logs[1], **own | {"url": through.url})
        while not killed.wait(0.1):
            assert not refreshing.done(), refreshing.result()
        for node in nodes:
            node.start()
        assert refreshing.result().outcome == "published"
    prefixes = ("", "i", "item 1", "item 2a", "lot", "of lot 3", "te")
    on_one = served(where, prefixes)
    assert served(own, prefixes) == on_one
    assert_tidy(own)

    other.wait()
    both = own | {"url": f"{leader.url},{other.url}"}
    assert esqac.refresh(force=True, **both).published
    cluster = esqac.status(**both)["cluster"]
    assert (cluster["health"], cluster["shards"], cluster["copies"]) == ("green", 3, 6)
    engine = Engine.connect(Settings.resolve(**both))
    engine.request("GET", "/_cluster/health/shop-meta?wait_for_status=green&timeout=60s")
    with reading(both), esqac.Suggester(both["url"], "shop") as suggester:
        in_area = suggester.suggest("item", "South", strict=True)
        assert served(both, prefixes) == on_one
        leader.kill()
        assert served(both, prefixes) == on_one
        assert suggester.suggest("item", "South", strict=True) == in_area
    assert esqac.suggest("item", "South", strict=True, **where) == in_area
