"""The build lock: one publisher at a time for an index, whichever machine it runs on."""

import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from esqac.engine.connection import Json
from esqac.engine.meta import Meta
from esqac.errors import EsqacError, LockedError

SECONDS = 120
"""How long a lock outlives a holder that died on another machine."""


@contextmanager
def build_lock(meta: Meta) -> Iterator[Callable[[], None]]:
    """Hold the lock. What it yields renews it, and raises if another publisher has taken it."""
    holder = {"id": uuid.uuid4().hex, "host": _host(), "pid": os.getpid(), "born": _born()}

    def take(lock: Json | None) -> Json:
        if lock and lock["id"] != holder["id"] and _is_held(lock):
            raise LockedError(
                f"Another esqac (process {lock['pid']} on {lock['host'].split()[0]}) is publishing "
                f"{meta.index}.\nRun this again when it has finished. If it has died, its lock "
                f"lapses within {SECONDS} seconds."
            )
        return holder | {"until": time.time() + SECONDS}

    def renew(lock: Json | None) -> Json:
        if not lock or lock["id"] != holder["id"]:
            raise EsqacError(
                f"This run stalled, and another took over publishing {meta.index}.\n"
                "The live index is as that run left it."
            )
        return take(lock)

    def confirm() -> None:
        meta.change("lock", renew)

    def keep_alive() -> None:
        while not done.wait(SECONDS / 6):
            with suppress(EsqacError):
                confirm()

    meta.change("lock", take)
    done = threading.Event()
    renewer = threading.Thread(target=keep_alive, daemon=True)
    renewer.start()
    try:
        yield confirm
    finally:
        done.set()
        renewer.join()
        with suppress(EsqacError):
            meta.change("lock", lambda lock: renew(lock) | {"until": 0})


def _is_held(lock: Json) -> bool:
    if lock["until"] < time.time():
        return False
    if lock["host"] != _host():
        return True
    try:
        process = psutil.Process(lock["pid"])
        return process.status() != psutil.STATUS_ZOMBIE and _born(process) == lock["born"]
    except psutil.NoSuchProcess:
        return False


def _host() -> str:
    """This machine. Containers can share a host name, so their first process tells them apart."""
    with suppress(psutil.Error):
        return f"{socket.gethostname()} {_born(psutil.Process(1))}"
    return socket.gethostname()


def _born(process: psutil.Process | None = None) -> float:
    """When a process started, in seconds after boot: the clock may be set while it runs."""
    return round((process or psutil.Process()).create_time() - psutil.boot_time(), 2)
