"""The writer's lock on a bucket: an object that its holder keeps rewriting."""

import json
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from esqac.errors import EsqacError
from esqac.logs.bucket import Bucket
from esqac.store.disk import LOCK, WAIT_SECONDS, busy, token

SECONDS = 30.0
"""A lease that a waiter sees unchanged for this long is a dead writer's."""

_LONG_DEAD = timedelta(minutes=15)
"""S3 refuses requests from a clock that is further off, so this age needs no watching."""

_POLL_SECONDS = 0.25


class Lease:
    """Held from when it is made. `dead` are holders that are known to be no more."""

    def __init__(self, bucket: Bucket, holder: str, dead: Collection[str]) -> None:
        self._bucket, self._holder = bucket, holder
        self._turn, self._done = threading.Lock(), threading.Event()
        self.is_lost = False
        self._tag, self.was_seized = self._take(dead)
        if self._write(holder, '"0"') or self._write(holder, None):
            raise EsqacError(
                f"The server of {bucket.url()} ignores conditional writes, so two writers could "
                "lose each other's data.\nUpgrade it, or keep the store on a disk."
            )
        self._renewer = threading.Thread(target=self._keep_alive, daemon=True)
        self._renewer.start()

    def confirm(self) -> None:
        """Renew the lease, or raise if another writer has it."""
        with self._turn:
            tag = None if self.is_lost else self._rewrite(self._holder)
            if tag is None:
                self.is_lost = True
                raise EsqacError(
                    f"This run stalled, and lost its turn to write to {self._bucket.url()}.\n"
                    "Run it again."
                )
            self._tag = tag

    def release(self) -> None:
        self._done.set()
        self._renewer.join()
        if not self.is_lost:
            with suppress(EsqacError):
                self._rewrite(None)

    def _take(self, dead: Collection[str]) -> tuple[str, bool]:
        started = changed = time.monotonic()
        watched, is_alive = None, False
        while True:
            holder, tag, age = self._read()
            now = time.monotonic()
            if tag != watched:
                is_alive, watched, changed = watched is not None, tag, now
            is_free = (
                holder is None or holder in dead or now - changed > SECONDS or age > _LONG_DEAD
            )
            if is_free and (taken := self._write(self._holder, tag)):
                return taken, holder is not None
            if (is_alive or is_free) and now - started > WAIT_SECONDS:
                raise busy(self._bucket.url())
            time.sleep(_POLL_SECONDS)

    def _keep_alive(self) -> None:
        while not self._done.wait(SECONDS / 6):
            with suppress(EsqacError):
                self.confirm()

    def _read(self) -> tuple[str | None, str | None, timedelta]:
        if (found := self._bucket.read(LOCK)) is None:
            return None, None, timedelta()
        try:
            holder = json.loads(found[0])["holder"]
        except (ValueError, KeyError, TypeError):
            holder = ""
        return holder, found[1].tag, datetime.now(UTC) - found[1].modified

    def _rewrite(self, holder: str | None) -> str | None:
        if tag := self._write(holder, self._tag):
            return tag
        # An earlier renewal may have arrived though it seemed to fail.
        found, tag, _ = self._read()
        return self._write(holder, tag) if found == self._holder else None

    def _write(self, holder: str | None, over: str | None) -> str | None:
        # A tag is a digest of the content, so no two writes may say the same.
        data = json.dumps({"holder": holder, "write": token()}).encode()
        return self._bucket.exchange(LOCK, data, over)
