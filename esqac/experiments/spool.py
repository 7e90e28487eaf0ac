"""The events that a service takes in, kept in the store beside the searches and never among them.

There is a file of JSON lines for each experiment and day.
"""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import orjson
from filelock import FileLock, Timeout

from esqac.errors import EsqacError
from esqac.experiments.events import FIELDS, Event
from esqac.store import Store
from esqac.store.users import Users

FORMAT = 1
FOLDER = "events"
MAX_BYTES = 1 << 30

_LEAST_FILE_BYTES = 1 << 20
"""What a file counts for however small it is, which bounds their number too."""
_FILE_BYTES = 32 << 20
"""A day goes on in a new file past this, so that purging one holds up the writers only briefly."""
_WAIT_SECONDS = 5
_FILE = re.compile(r"(?P<experiment>.+)@[\d-]+\.v(?P<format>\d+)\.jsonl")
_UNIT = re.compile(rb'\{"unit":"(\d+)"')


class SpoolUnavailableError(EsqacError):
    """The spool is full, busy or cannot be written. The event is not at fault."""


class Spool:
    """Making the object touches nothing. Share one among threads; each process makes its own."""

    def __init__(self, store: Store | str | os.PathLike[str], max_bytes: int = MAX_BYTES) -> None:
        self.store = store if isinstance(store, Store) else Store(store)
        self.folder = self.store.path / FOLDER
        self.max_bytes = max_bytes
        self._threads = threading.Lock()
        self._measured_at, self._bytes = 0.0, 0
        self._current: dict[str, Path] = {}

    @cached_property
    def _users(self) -> Users:
        self.store.folder(FOLDER)
        return Users(self.store)

    def append(self, event: Event) -> bool:
        """Keep an event. False where its user is forgotten, and it is dropped."""
        if self.store.is_remote:
            raise SpoolUnavailableError(
                f"Events need a store on a disk: in {self.store.place} they would be lost.\n"
                "Log them in your application, and give the file to `esqac experiment report`."
            )
        record = {name: value for name in FIELDS if (value := getattr(event, name)) is not None}
        del record["experiment"], record["unit"]
        record["time"] = round(event.time, 3)
        try:
            unit = self._users.hashed(event.unit)
        except EsqacError as error:
            raise SpoolUnavailableError(str(error)) from None
        # The line break comes first, so that a line cut short by a full disk spoils no other.
        line = b"\n" + orjson.dumps({"unit": str(unit)} | record, default=float)
        with self._locked():
            if unit in self._users.forgotten():
                return False
            with self._file_for(event.experiment, len(line)).open("ab", buffering=0) as file:
                if file.write(line) < len(line):
                    raise OSError("the disk is full")
        return True

    def files(self, experiment: str | None = None) -> list[Path]:
        found = []
        for path in sorted(self.folder.glob("*.jsonl")):
            if (named := _FILE.fullmatch(path.name)) and experiment in (None, named["experiment"]):
                if int(named["format"]) > FORMAT:
                    raise EsqacError(f"{path} was written by a newer esqac.\nUpgrade esqac.")
                found.append(path)
        return found

    def purge(self) -> int:
        """Delete the events of the store's forgotten users, and count them."""
        if not self.folder.is_dir():
            return 0
        # A writer that takes the lock after this sees the tombstones itself.
        with self._locked():
            gone = {str(unit).encode() for unit in self._users.forgotten()}
            for draft in self.folder.glob("*.draft"):
                draft.unlink()
        removed = 0
        for path in self.files():
            if gone.isdisjoint(_UNIT.findall(path.read_bytes())):
                continue
            with self._locked():
                lines = path.read_bytes().split(b"\n")
                kept = [one for one in lines if not (m := _UNIT.match(one)) or m[1] not in gone]
                with path.with_suffix(".draft").open("wb") as file:
                    file.write(b"\n".join(kept))
                    file.flush()
                    os.fsync(file.fileno())
                path.with_suffix(".draft").replace(path)
            removed += len(lines) - len(kept)
        return removed

    def discard(self, experiment: str) -> int:
        """Delete an experiment's events, and return the bytes freed."""
        freed = 0
        for path in self.files(experiment):
            with self._locked():
                freed += path.stat().st_size
                path.unlink()
        self._measured_at = 0.0
        return freed

    def _file_for(self, experiment: str, size: int) -> Path:
        """Where the next line goes. Other processes' writing is noticed within a second."""
        if abs(time.time() - self._measured_at) > 1:
            sizes = (max(path.stat().st_size, _LEAST_FILE_BYTES) for path in self.files())
            self._measured_at, self._bytes, self._current = time.time(), sum(sizes), {}
        if experiment not in self._current:
            day = f"{experiment}@{time.strftime('%Y-%m-%d', time.gmtime())}"
            paths = (self.folder / f"{day}-{part:03}.v{FORMAT}.jsonl" for part in range(1000))
            path = next(one for one in paths if not one.exists() or _has_room(one))
            size += 0 if path.exists() else _LEAST_FILE_BYTES
        else:
            path = self._current[experiment]
        if self._bytes + size > self.max_bytes:
            raise SpoolUnavailableError(
                f"The events in {self.folder} have reached {self.max_bytes >> 20:,} MB.\n"
                "Free the space of a finished experiment with `esqac experiment discard NAME`."
            )
        self._bytes += size
        self._current[experiment] = path
        return path

    @cached_property
    def _processes(self) -> FileLock:
        return FileLock(self.folder / "spool.lock", timeout=_WAIT_SECONDS, thread_local=False)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            with self._threads, self._processes.acquire(poll_interval=0.001):
                yield
        except Timeout:
            raise SpoolUnavailableError(
                f"Another process has held {self.folder} for {_WAIT_SECONDS} seconds.\nTry again."
            ) from None
        except OSError as error:
            raise SpoolUnavailableError(
                f"Cannot write to {self.folder}: {error.strerror or error}.\n"
                "Check its free space and permissions."
            ) from None


def _has_room(path: Path) -> bool:
    return path.stat().st_size < _FILE_BYTES
