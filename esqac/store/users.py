"""Users one at a time, for a service: an id's keyed hash, and whether its user is forgotten.

`esqac.logs.ids` hashes whole columns with Arrow. This gives the same numbers without it.
"""

import base64
import hashlib
import json
import re
from contextlib import suppress
from functools import cached_property

from esqac.errors import EsqacError
from esqac.logs.options import NO_ID
from esqac.store.disk import MANIFEST, given_key
from esqac.store.store import Store

_COPY = "notes/forgotten-users.json"
"""The tombstones again, so that reading them takes no Parquet library."""


def is_nobody(user: str) -> bool:
    """Whether an id is a placeholder, such as "anonymous"."""
    plain = _plain(user)
    return not plain or (plain.isascii() and plain.lower() in NO_ID)


class Users:
    """The users of a store that exists."""

    def __init__(self, store: Store) -> None:
        self._store, self._disk = store, store.disk
        self._forgotten: tuple[object, frozenset[int]] = (None, frozenset())

    @cached_property
    def key(self) -> str:
        manifest = self._disk.manifest()
        # An ingest holds the store's lock for minutes, and only making the key needs it.
        if manifest.key_check or given_key():
            return self._disk.hash_key(manifest)[0]
        with self._store.lock():
            return self._disk.hash_key(self._disk.manifest())[0]

    @cached_property
    def _secret(self) -> bytes:
        if self._store.is_remote:
            # A service writes without the store's lock, so only to its own working copy.
            raise EsqacError(
                f"The store {self._store.place} is in a bucket, which keeps no events.\n"
                "Log them in your application, and give them to `esqac experiment` as files."
            )
        return base64.b64encode(hashlib.sha256(f"user:{self.key}".encode()).digest())[:22]

    def hashed(self, user: str) -> int:
        return int.from_bytes(hashlib.sha256(self._secret + _plain(user).encode()).digest()[:8])

    def forgotten(self) -> frozenset[int]:
        """The hashes of the forgotten users, as of this moment."""
        if self._store.is_remote:
            return self._read_forgotten()
        status = self._disk.path(MANIFEST).stat()
        stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
        if stamp != self._forgotten[0]:
            self._forgotten = (stamp, self._read_forgotten())
        return self._forgotten[1]

    def _read_forgotten(self) -> frozenset[int]:
        manifest = self._disk.manifest()
        if manifest.tombstones is None:
            return frozenset()
        with suppress(OSError, ValueError, KeyError):
            return frozenset(json.loads(self._disk.read(_COPY))[manifest.tombstones])
        from esqac.store.forgetting import Tombstones

        users = Tombstones.load(self._disk, manifest).of("user")["id"].to_pylist()
        if not self._store.is_remote:
            with suppress(OSError):
                self._disk.swap(_COPY, json.dumps({manifest.tombstones: users}).encode())
        return frozenset(users)


def _plain(user: str) -> str:
    user = user.strip()
    return user[:-2] if re.fullmatch(r"-?[0-9]+\.0", user) else user
