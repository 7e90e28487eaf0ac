"""Another layer's folder in a bucket, with a local copy to work in.

`folders/NAME.json` says which object each file is, so a change to the folder shows all at once.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from esqac.errors import EsqacError
from esqac.logs.bucket import Bucket, MissingObjectError
from esqac.store.disk import TRIES, token

_FOLDER = ""
"""Stands for the object of a folder, which has none."""


class Mirror:
    def __init__(self, bucket: Bucket, name: str, local: Path) -> None:
        self.local = local
        self._bucket, self._prefix = bucket, f"folders/{name}"
        self._objects: dict[str, str] = {}
        self._stamps: dict[str, object] = {}
        """What each path was when it last agreed with the bucket."""

    def pull(self) -> None:
        """Bring in what other writers have changed."""
        for left in reversed(range(TRIES)):
            try:
                self._pull()
                break
            except MissingObjectError:
                if not left:
                    raise

    def push(self, confirm: Callable[[], None]) -> None:
        """Send what was changed here, and delete the objects that no file is any more."""
        there = [stored.key for stored in self._bucket.list(self._prefix)]
        stamps = {
            path.relative_to(self.local).as_posix(): _stamp(path) for path in self.local.rglob("*")
        }
        objects = {}
        for name, stamp in stamps.items():
            if stamp == self._stamps.get(name):
                objects[name] = self._objects[name]
            elif stamp == _FOLDER:
                objects[name] = _FOLDER
            else:
                objects[name] = f"{self._prefix}/{token()}{PurePosixPath(name).suffix}"
                self._bucket.write(objects[name], self.local / name)
        unused = sorted(set(there) - set(objects.values()))
        if objects != self._objects or unused:
            confirm()
            self._bucket.write(f"{self._prefix}.json", json.dumps(objects).encode())
            self._objects, self._stamps = objects, stamps
            self._bucket.delete(unused)

    def _pull(self) -> None:
        objects = self._listed()
        self.local.mkdir(exist_ok=True)
        for name in sorted(self._objects.keys() - objects.keys(), reverse=True):
            path = self.local / name
            with suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink()
            del self._objects[name], self._stamps[name]
        for name, key in sorted(objects.items()):
            if key != self._objects.get(name):
                path = self.local / name
                self._bucket.download(key, path) if key else path.mkdir(exist_ok=True)
                self._objects[name], self._stamps[name] = key, _stamp(path)

    def _listed(self) -> dict[str, str]:
        found = self._bucket.read(f"{self._prefix}.json")
        with suppress(ValueError, TypeError):
            objects: dict[str, str] = dict(json.loads(found[0])) if found else {}
            inside = self.local.resolve()
            if all(inside in (inside / name).resolve().parents for name in objects):
                return objects
        raise EsqacError(
            f"{self._bucket.url(self._prefix)}.json is damaged.\n"
            "Restore it from a backup, or delete it."
        )


def _stamp(path: Path) -> object:
    if path.is_dir():
        return _FOLDER
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
