"""Bulk requests that either succeed whole or fail loudly."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from esqac.engine.connection import Engine, cause
from esqac.errors import EngineError

_SENDERS = 2
_PAUSES = (0.2, 0.5, 1, 2, 4, 8, 15, 30, 30)
"""Seconds between tries: enough in all for an engine to restart."""
_PASSING = {None, 429, 502, 503, 504}


def send(
    engine: Engine,
    index: str,
    batches: Iterable[tuple[bytes, int]],
    advance: Callable[[int], None] = lambda done: None,
) -> None:
    """Send each (body, number of items). Every item names its `_id`, so a resend is harmless."""
    waiting: deque[tuple[Future[None], int]] = deque()

    def finish_oldest() -> None:
        sent, items = waiting.popleft()
        sent.result()
        advance(items)

    senders = ThreadPoolExecutor(_SENDERS)
    try:
        for body, items in batches:
            waiting.append((senders.submit(_send_until_taken, engine, index, body), items))
            if len(waiting) > _SENDERS:
                finish_oldest()
        while waiting:
            finish_oldest()
    finally:
        senders.shutdown(cancel_futures=True)


def _send_until_taken(engine: Engine, index: str, body: bytes) -> None:
    for pause in _PAUSES:
        try:
            return _send(engine, index, body)
        except EngineError as error:
            if error.status not in _PASSING:
                raise
        time.sleep(pause)
    return _send(engine, index, body)


def _send(engine: Engine, index: str, body: bytes) -> None:
    # The reply is 200 even when items failed.
    reply = engine.request("POST", f"/{index}/_bulk?filter_path=errors,items.*.error", body)
    failures = [outcome["error"] for item in reply.get("items", []) for outcome in item.values()]
    if failures:
        lasting = [failure for failure in failures if not _is_passing(failure.get("type", ""))]
        raise EngineError(
            f"The engine at {engine.address} rejected {len(failures):,} items for {index}: "
            f"{cause((lasting or failures)[0])}",
            status=400 if lasting else 429,
        )


def _is_passing(kind: str) -> bool:
    signs = ("rejected_execution", "circuit_breaking", "unavailable_shards", "node_", "timeout")
    return any(sign in kind for sign in signs)
