"""Units as the store knows its users: by keyed hash, and whether they are forgotten.

`esqac.logs.ids` hashes whole columns with Arrow. This gives the same number for one id, without it.
"""

import base64
import hashlib
import json
import os
import re
from functools import cached_property
from pathlib import Path

from esqac.errors import EsqacError
from esqac.store import Store
from esqac.store.disk import KEY_VARIABLE, MANIFEST, Disk

MAX_UNIT_LENGTH = 200

NOBODY = re.compile(
    r"|--?|\?|-1|\\n|n/?a|<na>|nan|nil|none|null|anon(ymous)?|guest|undefined|unknown"
    r"|\((null|not set|none)\)|0{8}(-0{4}){3}-0{12}",
    re.IGNORECASE | re.ASCII,
)


def check_unit(unit: object) -> None:
    if not isinstance(unit, str) or len(unit) > MAX_UNIT_LENGTH or not unit.isprintable():
        raise EsqacError(
            f"The unit is not a user's id.\nGive printable text of up to {MAX_UNIT_LENGTH} "
            "characters."
        )
    if NOBODY.fullmatch(_plain(unit)):
        raise EsqacError(
            f"The unit {unit!r} stands for no user.\nGive each visitor an id, such as a cookie's."
        )


class Units:
    """`folder` holds a plain copy of the store's tombstones, so that serving reads no Parquet."""

    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._disk, self._folder = store, Disk(store.path), folder
        self._forgotten: tuple[object, frozenset[int]] = (None, frozenset())

    @cached_property
    def key(self) -> str:
        manifest = self._disk.manifest()
        # An ingest holds the store's lock for minutes, and only making the key needs it.
        if manifest.key_check or os.environ.get(KEY_VARIABLE):
            return self._disk.hash_key(manifest)[0]
        with self._store.lock():
            return self._disk.hash_key(self._disk.manifest())[0]

    @cached_property
    def _secret(self) -> bytes:
        return base64.b64encode(hashlib.sha256(f"user:{self.key}".encode()).digest())[:22]

    def hashed(self, unit: str) -> int:
        return int.from_bytes(hashlib.sha256(self._secret + _plain(unit).encode()).digest()[:8])

    def forgotten(self) -> frozenset[int]:
        """The hashes of the forgotten users, as of this moment."""
        status = self._disk.path(MANIFEST).stat()
        stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
        if stamp != self._forgotten[0]:
            self._forgotten = (stamp, self._read_forgotten())
        return self._forgotten[1]

    def _read_forgotten(self) -> frozenset[int]:
        manifest = self._disk.manifest()
        if manifest.tombstones is None:
            return frozenset()
        copy = self._folder / "forgotten.json"
        if (
            not copy.exists()
            or (kept := json.loads(copy.read_bytes()))["of"] != manifest.tombstones
        ):
            from esqac.store.forgetting import Tombstones

            users = Tombstones.load(self._disk, manifest).of("user")["id"].to_pylist()
            kept = {"of": manifest.tombstones, "users": users}
            self._disk.swap(f"{self._folder.name}/{copy.name}", json.dumps(kept).encode())
        return frozenset(kept["users"])


def _plain(unit: str) -> str:
    unit = unit.strip()
    return unit[:-2] if re.fullmatch(r"-?[0-9]+\.0", unit) else unit
