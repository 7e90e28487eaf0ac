"""A real S3 server for tests: SeaweedFS, on loopback alone."""

import asyncio
import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import platformdirs
import pytest

from esqac.errors import EsqacError
from esqac.logs.bucket import Bucket

BUCKET = "tests"
SECRET = "not-a-real-secret"
HASH_KEY = "correct horse battery"

_VERSION = "4.18"
_PORTS = [
    f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


_ENDPOINT = pytest.StashKey()


@pytest.fixture
def s3_endpoint(pytestconfig, tmp_path_factory):
    """One server for every file that imports this, since a new one warms up for 15 seconds."""
    if _ENDPOINT not in pytestconfig.stash:
        running = ExitStack()
        pytestconfig.add_cleanup(running.close)
        server = _seaweed(tmp_path_factory.mktemp("s3"))
        pytestconfig.stash[_ENDPOINT] = running.enter_context(server)
    return pytestconfig.stash[_ENDPOINT]


@pytest.fixture
def bucket(s3_endpoint, monkeypatch, tmp_path):
    """A prefix of the test's own, with the environment of a job that uses it."""
    _aim_at(s3_endpoint, monkeypatch)
    monkeypatch.setenv("ESQAC_HASH_KEY", HASH_KEY)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return Bucket(BUCKET, uuid.uuid4().hex)


def everything(bucket):
    return {stored.key: bucket.read(stored.key)[0] for stored in bucket.list() if stored.size}


def _aim_at(endpoint, patch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        patch.delenv(name)
    patch.setenv("AWS_ENDPOINT_URL", endpoint)
    patch.setenv("AWS_ACCESS_KEY_ID", "tester")
    patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    patch.setenv("AWS_EC2_METADATA_DISABLED", "true")


def _program():
    """`weed` from the PATH, else installed once from conda-forge."""
    if found := shutil.which("weed"):
        return found
    if sys.platform == "win32":
        pytest.skip("SeaweedFS is not on the PATH")
    prefix = platformdirs.user_cache_path("esqac") / f"seaweedfs-{_VERSION}"
    if not (prefix / "bin/weed").exists():
        # In a process of its own, since the installer's threads outlive it.
        subprocess.run([sys.executable, __file__, prefix], check=True)
    return prefix / "bin/weed"


async def _install(prefix):
    import rattler

    packages = await rattler.solve(
        ["conda-forge"],
        [f"seaweedfs =={_VERSION}"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, prefix, show_progress=False)


@contextmanager
def _seaweed(folder):
    keys = [{"accessKey": "tester", "secretKey": SECRET}]
    identity = {"name": "tester", "credentials": keys, "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    with ExitStack() as held:
        free = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in _PORTS]
        ports = {name: one.getsockname()[1] for name, one in zip(_PORTS, free, strict=True)}
    command = [
        *(_program(), "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=."),
        *("-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"),
        *("-master.raftHashicorp", "-master.volumeSizeLimitMB=1024", "-volume.max=50"),
        *("-volume.minFreeSpace=0", "-filer.localSocket=f.sock", "-s3.localSocket=s.sock"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    env = {**os.environ, "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
    with (
        (folder / "weed.log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + 90
            while not _is_ready(endpoint, ports["filer.port"]):
                if server.poll() is not None or time.monotonic() > deadline:
                    pytest.fail((folder / "weed.log").read_text()[-3000:])
                time.sleep(0.2)
            yield endpoint
        finally:
            server.kill()
            for port in ports.values():
                for left in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                    left.unlink()


def _is_ready(endpoint, filer_port):
    try:
        filer = http.client.HTTPConnection("127.0.0.1", filer_port, timeout=5)
        filer.request("POST", f"/buckets/{BUCKET}/")
        filer.getresponse().read()
        filer.close()
        with pytest.MonkeyPatch.context() as patch:
            _aim_at(endpoint, patch)
            Bucket(BUCKET).write("ready", b"yes")
    except (OSError, EsqacError):
        return False
    return True


if __name__ == "__main__":
    asyncio.run(_install(sys.argv[1]))
    os._exit(0)
