"""Launching the local engine's Java process, and waiting until it serves."""

import http.client
import json
import re
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psutil

from esqac.engine.local_folder import Folder, account, hand_over, renew
from esqac.errors import EngineError, EsqacError
from esqac.progress import log

_DEFAULT_HEAP, _LEAST_HEAP = 2048, 256
_PATIENCE = 600
"""Seconds for a start: a slow machine may have much to recover after a crash."""

_LOGGING = """\
status = error
appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = [%d{ISO8601}][%p][%c{1}] %m%n
rootLogger.level = info
rootLogger.appenderRef.console.ref = console
"""

# What OpenSearch's launch script would pass, less AlwaysPreTouch, heap dumps and the GC log. The
# script itself starts five more JVMs to work these out, and prefers the system's Java.
_JAVA_OPTIONS = (
    "-Xss1m",
    "-XX:+UseG1GC",
    "-XX:G1ReservePercent=25",
    "-XX:InitiatingHeapOccupancyPercent=30",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:-UsePerfData",
    "--add-modules=jdk.incubator.vector",
    "-Djava.awt.headless=true",
    "-Dfile.encoding=UTF-8",
    "-Djna.nosys=true",
    "-Dio.netty.noUnsafe=true",
    "-Dio.netty.noKeySetOptimization=true",
    "-Dio.netty.recycler.maxCapacityPerThread=0",
    "-Dio.netty.allocator.numDirectArenas=0",
    "-Dlog4j.shutdownHookEnabled=false",
    "-Dlog4j2.disable.jmx=true",
    "-Dorg.apache.lucene.store.MMapDirectory.sharedArenaMaxPermits=1",
    "-Dopensearch.distribution.type=tar",
    "-Dopensearch.bundled_jdk=true",
)
_VERSION_OPTIONS = {
    "2": ("-Djava.security.manager=allow", "-Djava.locale.providers=SPI,COMPAT"),
    "3": (
        "-javaagent:agent/opensearch-agent.jar",
        "-XX:+UseCompactObjectHeaders",
        "--enable-native-access=ALL-UNNAMED",
        "-Djava.locale.providers=SPI,CLDR",
    ),
}


def megabytes(heap: str | None) -> int:
    """The size that `heap` spells. None is 2g, or a quarter of a small machine's memory."""
    memory = _memory()
    if heap is None:
        return max(_LEAST_HEAP, min(_DEFAULT_HEAP, memory // 4))
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([mg])(?:i?b)?", str(heap).strip().lower())
    if not found:
        raise EsqacError(f"--heap is {heap!r}.\nGive a size with its unit, such as 3g or 512m.")
    size = round(float(found[1]) * (1024 if found[2] == "g" else 1))
    if not _LEAST_HEAP <= size <= memory:
        raise EsqacError(
            f"--heap is {heap}.\nGive from {_LEAST_HEAP}m up to this machine's {memory}m."
        )
    return size


def lone_node(port: int) -> dict[str, Any]:
    """The settings of a cluster of one, on `port` or the next free one."""
    return {
        "cluster.name": "esqac-local",
        "node.name": "esqac-local",
        "discovery.type": "single-node",
        "network.host": "127.0.0.1",
        "http.port": f"{port}-{port + 99}",
        "transport.port": 0,
        "cluster.routing.allocation.disk.threshold_enabled": False,
        "indices.memory.index_buffer_size": "25%",
    }


def launch(folder: Folder, heap: int, node: dict[str, Any]) -> int:
    """Start the engine, detached, with the settings `node`. Gives its process id."""
    data, scratch = folder.path / "data", folder.path / "scratch"
    settings = node | {"path.data": str(data), "path.logs": str(scratch)}
    data.mkdir(mode=0o700, exist_ok=True)
    hand_over(data)
    renew(scratch, {})
    # JSON is YAML, and quotes any path.
    yaml = json.dumps(settings, indent=2, ensure_ascii=False)
    renew(folder.path / "config", {"opensearch.yml": yaml, "log4j2.properties": _LOGGING})
    command = [
        str(folder.java),
        f"-Xms{heap}m",
        f"-Xmx{heap}m",
        f"-XX:MaxDirectMemorySize={heap // 2}m",
        f"-XX:ErrorFile={scratch / 'crash.log'}",
        *_JAVA_OPTIONS,
        *_VERSION_OPTIONS[folder.version[0]],
        f"-Djava.io.tmpdir={scratch}",
        f"-Dopensearch.path.home={folder.opensearch}",
        f"-Dopensearch.path.conf={folder.path / 'config'}",
        *("-cp", "lib/*", "org.opensearch.bootstrap.OpenSearch"),
    ]
    ids = account()
    if folder.log.exists():
        folder.log.replace(folder.log.with_suffix(".previous.log"))
    folder.log.touch(mode=0o600)
    with folder.log.open("ab") as output:
        process = subprocess.Popen(
            command,
            cwd=folder.opensearch,
            # Neither the caller's Java options nor its secrets reach the engine.
            env={"LC_ALL": "C.UTF-8", "HOME": str(scratch), "MALLOC_ARENA_MAX": "4"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            user=ids[0] if ids else None,
            group=ids[1] if ids else None,
            extra_groups=[] if ids else None,
        )
    # Collects the exit status, should the engine end before this program does.
    threading.Thread(target=process.wait, daemon=True).start()
    return process.pid


def wait_until_serving(folder: Folder, is_alive: Callable[[], bool]) -> int:
    """The engine's port, once every index that can be searched is."""
    deadline, port, stuck = time.monotonic() + _PATIENCE, None, 0
    while is_alive():
        if time.monotonic() > deadline:
            raise _failure(folder, f"was not ready after {_PATIENCE} seconds")
        port = port or _bound_port(folder)
        if port and (health := _health(port)):
            busy = ("initializing_shards", "number_of_pending_tasks", "number_of_in_flight_fetch")
            is_busy = any(health.get(name) for name in busy)
            if health.get("status") in ("green", "yellow") and not is_busy:
                return port
            stuck = stuck + 1 if health.get("unassigned_shards") and not is_busy else 0
            if stuck > 100:
                # Only a running engine can delete or rebuild a damaged index.
                log.warning("The local engine could not open all its indexes: see %s.", folder.log)
                return port
        time.sleep(0.1)
    raise _failure(folder, "stopped while starting")


def _bound_port(folder: Folder) -> int | None:
    """From the engine's own log, so that nothing is ever sent to another program's port."""
    said = folder.log.read_text(encoding="utf-8", errors="replace")
    found = re.search(r"HttpServerTransport\] publish_address \{127\.0\.0\.1:(\d+)\}", said)
    return int(found[1]) if found else None


def _health(port: int) -> Any:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=10)
    with suppress(OSError, ValueError, http.client.HTTPException), closing(connection):
        connection.request("GET", "/_cluster/health")
        return json.load(connection.getresponse())
    return None


def _failure(folder: Folder, what: str) -> EngineError:
    said = folder.log.read_text(encoding="utf-8", errors="replace").splitlines()
    lines = [line for line in said if line.strip() and not line.startswith(("\t", "WARNING"))]
    causes = [line for line in lines if re.search(r"Exception\b|Error\b|ERROR\]|memory", line)]
    if lines and not any(line.startswith("[") for line in lines):
        # Java itself gave up, and its last line is only a farewell.
        causes = [" ".join(lines[:3])]
    if causes:
        cause = f": {causes[-1].removeprefix('Caused by: ')[:400]}"
    else:
        cause = (
            ". It gave no cause, as when the system ends it for lack of memory (try --heap 512m)"
        )
    return EngineError(
        f"The local engine {what}{cause}\nIts log is {folder.log}. To start afresh, without its "
        f"indexes, delete {folder.path}."
    )


def _memory() -> int:
    """Megabytes in this machine, or in this container."""
    limits = [psutil.virtual_memory().total]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits) >> 20
