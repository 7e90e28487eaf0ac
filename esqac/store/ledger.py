"""The ledger: which files were read, so that an unchanged one need not be parsed again."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from esqac.logs import LogOptions
from esqac.store.disk import Disk, token
from esqac.store.manifest import Manifest


@dataclass(frozen=True, kw_only=True)
class Entry:
    """The ledger's line for one version of one file, or for one index of a cluster."""

    logs: list[int]
    """The numbers under which its rows are stored: one for each time it was read."""
    streams: list[int]
    path: str
    stamp: str | None = None
    size: int = 0
    digest: str
    opening: str = ""
    """A digest of the first two lines."""
    options: dict[str, Any]
    rows: int
    days: list[str]
    """The first and the last."""
    open_line: int | None = None
    bookmark: dict[str, Any] | None = None
    """For a file, where to read on from if it grows: the fields of a `Bookmark`."""
    cursor: dict[str, int] = field(default_factory=dict)
    """For an index, where each shard is to be read on from."""

    def was_read_with(self, given: LogOptions) -> bool:
        """Whether `given` says nothing new. How many bad rows are allowed changes no good one."""
        then = replace(LogOptions.from_dict(self.options), max_bad=None)
        return replace(given, max_bad=None).over(then) == then


@dataclass
class Ledger:
    last_log: int = 0
    entries: dict[str, Entry] = field(default_factory=dict)
    """By digest, oldest first."""

    def __post_init__(self) -> None:
        self.stamps = {(entry.path, entry.stamp): entry.digest for entry in self.entries.values()}
        self._loaded = self._dump()

    @classmethod
    def load(cls, disk: Disk, manifest: Manifest) -> "Ledger":
        if manifest.ledger is None:
            return cls()
        try:
            values = json.loads(disk.read(manifest.ledger))
        except ValueError:
            raise OSError(f"{manifest.ledger} is damaged") from None
        return cls(values["last_log"], {e["digest"]: Entry(**e) for e in values["entries"]})

    def save(self, disk: Disk) -> str | None:
        """The name of a new file that holds the ledger, if it has changed."""
        if (data := self._dump()) == self._loaded:
            return None
        with disk.create(name := f"ledger/{token()}.json") as file:
            file.write(data)
        return name

    def next_log(self) -> int:
        self.last_log += 1
        return self.last_log

    def _dump(self) -> bytes:
        values = {"last_log": self.last_log, "entries": list(self.entries.values())}
        return json.dumps(values, default=vars).encode()
