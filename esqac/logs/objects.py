"""Finding log files in a bucket."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import takewhile

from esqac.errors import EsqacError
from esqac.logs.bucket import Bucket, Stored, split
from esqac.logs.files import NO_LOG_IN, is_log


@dataclass(frozen=True)
class LogObject:
    bucket: Bucket
    stored: Stored

    def __str__(self) -> str:
        return self.bucket.url(self.stored.key)

    @property
    def stamp(self) -> str | None:
        """What shows without reading that it is unchanged."""
        return f"{self.stored.tag}:{self.stored.size}" if self.stored.tag else None


def find_objects(url: str, store: str) -> list[LogObject]:
    """The objects that a key, a prefix or a glob stands for, leaving out those under `store`."""
    name, key = split(url)
    bucket, steps = Bucket(name), key.split("/") if key else []
    # Some servers answer for a folder as if it were an empty object.
    if key and not url.endswith("/") and (one := bucket.find(key)) and one.size:
        return [LogObject(bucket, one)]
    folder = "/".join(takewhile(lambda step: not re.search(r"[*?[]", step), steps))
    below = [LogObject(bucket, stored) for stored in bucket.list(folder) if stored.size]
    if not below:
        raise EsqacError(f"{url}: no such object, or it is empty.\nGive a log, a prefix or a glob.")
    found = [
        log
        for log in below
        if _stands_for(steps, log.stored.key.split("/")) and not str(log).startswith(f"{store}/")
    ]
    if not found:
        raise EsqacError(NO_LOG_IN.format(url))
    return sorted(found, key=str)


def _stands_for(glob: Sequence[str], steps: Sequence[str]) -> bool:
    """Whether a glob names the key, or a folder in which the key is a log: as on a disk."""
    if not glob:
        return not steps or is_log(steps)
    if not steps:
        return False
    hidden = steps[0].startswith(".") and not glob[0].startswith(".")
    if glob[0] == "**":
        deeper = len(steps) > 1 and not hidden and _stands_for(glob, steps[1:])
        return deeper or _stands_for(glob[1:], steps)
    return not hidden and fnmatchcase(steps[0], glob[0]) and _stands_for(glob[1:], steps[1:])
