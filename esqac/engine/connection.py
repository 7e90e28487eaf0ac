"""Plain JSON requests to Elasticsearch or OpenSearch, tried again where that can help."""

import asyncio
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self, TypeVar

from elastic_transport import AsyncTransport, Transport

from esqac.engine import replies, routes
from esqac.engine.replies import Json as Json
from esqac.engine.replies import cause as cause
from esqac.engine.replies import hits as hits
from esqac.errors import EngineError, EsqacError
from esqac.settings import Settings

T = TypeVar("T")

PATIENT = 120.0
"""Seconds that a batch job waits for one reply."""

PAUSES = (0.2, 0.5, 1, 2, 3, 5, 5, 5, *(10,) * 10)
"""Seconds between a batch job's tries: enough in all for an engine to restart."""

_FIRST_PAUSES = 4
_QUICK = 0.5
"""Seconds that a serving client gives one node before it asks the next."""


class _Connection:
    """What the two engines share. With a `timeout`, it serves; without, it is a batch job's."""

    def __init__(self, settings: Settings, timeout: float | None, own: type[Transport]) -> None:
        self._serves = timeout is not None
        self._is_lent = settings.client is not None
        self._route = routes.route(settings, own, rest=2 if self._serves else 20)
        self.transport: Any = self._route.transport
        self.timeout = PATIENT if timeout is None else timeout
        self.address = ",".join(self._route.addresses)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.address!r})"

    def _tries(self, timeout: float) -> Iterator[float]:
        """Seconds for each try: one on each node and two more, all within `timeout`."""
        deadline, nodes = time.monotonic() + timeout, len(self._route.addresses)
        quick = min(_QUICK, timeout / (2 * nodes)) if self._serves and nodes > 1 else timeout
        yield quick
        for number in range(1, nodes + 2):
            if (left := deadline - time.monotonic()) > 0.005:
                yield min(quick, left) if number < nodes else left

    def _content(self, reply: Any, path: str) -> Any:
        content = self._route.content(reply, self.address)
        if not isinstance(content, dict | list):
            raise replies.stranger(self.address)
        if isinstance(content, dict) and path.partition("?")[0].endswith("/_search/template"):
            # Raises for a list from part of the index, which another copy may give whole.
            hits(content)
        return content

    def _passing(self, error: Exception, path: str) -> EngineError:
        """`error` in esqac's words, if another try may help. Otherwise it is raised."""
        known = error if isinstance(error, EngineError) else None
        failure = known or self._route.failure(error, self.address)
        if failure is None:
            raise error
        if not _may_resend(failure, path):
            raise failure from None
        return failure


class Engine(_Connection):
    """A cluster, reached through one or more nodes."""

    def __init__(self, settings: Settings, timeout: float | None = None) -> None:
        super().__init__(settings, timeout, Transport)
        if routes.is_async(self._route):
            raise EsqacError(
                "client is asynchronous, and this call is not.\n"
                "Give a synchronous client, or use esqac.AsyncSuggester."
            )
        self._is_worth_waiting: bool | None = None
        """None until the engine has answered; False once a wait for it was in vain."""

    @classmethod
    def connect(cls, settings: Settings, timeout: float | None = None) -> Self:
        """With `timeout`, no request takes longer, and a slow node is soon passed over.

        Without, requests wait out a busy or restarting engine.
        """
        return cls(settings, timeout)

    def request(
        self,
        method: str,
        path: str,
        body: Json | bytes | None = None,
        *,
        timeout: float | None = None,
    ) -> Any:
        """The reply's JSON. A body of bytes is sent as JSON lines. It may arrive twice."""
        if self._serves:
            return self.attempt(method, path, body, timeout)
        return self.persist(partial(self.attempt, method, path, body, timeout), path)

    def attempt(
        self, method: str, path: str, body: Json | bytes | None, timeout: float | None = None
    ) -> Any:
        """`request` without pauses."""
        for seconds in self._tries(timeout or self.timeout):
            try:
                return self._content(self._route.send(method, path, body, seconds), path)
            except Exception as error:
                failure = self._passing(error, path)
            if failure.status == 429 and not self._serves:
                break
        raise failure

    def persist(
        self, action: Callable[[], T], path: str = "", pause: Callable[[float], Any] = time.sleep
    ) -> T:
        """Do `action` until it succeeds, fails for good, or `pause` gives something true."""
        pauses, timeouts = enumerate(PAUSES), 0
        while True:
            try:
                done = action()
            except EngineError as error:
                if not _may_resend(error, path):
                    self._is_worth_waiting = True
                    raise
                number, seconds = next(pauses, (0, 0))
                timeouts += error.kind == replies.TIMED_OUT
                # A wrong address is told at once, and an engine given up on is not waited for anew.
                is_new = self._is_worth_waiting is None and error.status and number < _FIRST_PAUSES
                if not (self._is_worth_waiting or is_new):
                    raise
                if not seconds or timeouts > 2:
                    self._is_worth_waiting = False
                    raise
                if pause(seconds):
                    raise
            else:
                self._is_worth_waiting = True
                return done

    def find(self, path: str) -> Any:
        """What `GET path` gives, or None where there is no such thing."""
        try:
            return self.request("GET", path)
        except EngineError as error:
            if error.status == 404:
                return None
            raise

    def delete(self, path: str) -> None:
        """Delete something that may already be gone."""
        try:
            self.request("DELETE", path)
        except EngineError as error:
            if error.status != 404:
                raise

    def close(self) -> None:
        """A client that the caller lent stays open."""
        if not self._is_lent:
            self.transport.close()


class AsyncEngine(_Connection):
    """`Engine` for asyncio, as far as serving needs it."""

    def __init__(self, settings: Settings, timeout: float = PATIENT) -> None:
        super().__init__(settings, timeout, AsyncTransport)
        self._needs_thread = not routes.is_async(self._route)

    @classmethod
    def connect(cls, settings: Settings, timeout: float = PATIENT) -> Self:
        return cls(settings, timeout)

    async def request(self, method: str, path: str, body: Json | bytes | None = None) -> Any:
        for seconds in self._tries(self.timeout):
            try:
                send = partial(self._route.send, method, path, body, seconds)
                reply = await (asyncio.to_thread(send) if self._needs_thread else send())
                return self._content(reply, path)
            except Exception as error:
                failure = self._passing(error, path)
        raise failure

    async def close(self) -> None:
        if not self._is_lent:
            await self.transport.close()


def _may_resend(error: EngineError, path: str) -> bool:
    if path.startswith("/_search/scroll"):
        # A scroll moves on even if its reply is lost, so asking again would skip a page.
        return error.status == 429 or error.kind == replies.UNSENT
    return replies.is_passing(error.status, error.kind)
