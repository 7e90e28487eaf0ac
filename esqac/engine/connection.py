"""Plain JSON requests to Elasticsearch or OpenSearch.

The `elasticsearch` client class refuses OpenSearch, and its version 9 refuses Elasticsearch 8.
Its transport speaks to all of them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import orjson
from elastic_transport import (
    AsyncTransport,
    ConnectionTimeout,
    JsonSerializer,
    SerializationError,
    TlsError,
    Transport,
    TransportApiResponse,
    TransportError,
)

from esqac.engine.nodes import address, nodes
from esqac.errors import EngineError
from esqac.settings import Settings

Json = dict[str, Any]

PATIENT = 120.0
"""Seconds that a batch job waits for one reply."""

_JSON = {"content-type": "application/json", "accept": "application/json"}
_LINES = _JSON | {"content-type": "application/x-ndjson"}


class _FastJson(JsonSerializer):
    def json_dumps(self, data: Any) -> bytes:
        return orjson.dumps(data, default=self.default)

    def json_loads(self, data: bytes) -> Any:
        return orjson.loads(data)


# Bytes pass through a serializer untouched, so this one serves for bulk bodies too.
_SERIALIZERS = dict.fromkeys(("application/json", "application/x-ndjson"), _FastJson())


class Engine:
    """A cluster, reached through one or more nodes."""

    def __init__(self, transport: Transport, timeout: float = PATIENT) -> None:
        self.transport = transport
        self.timeout = timeout
        self.address = _address(transport)

    @classmethod
    def connect(cls, settings: Settings, timeout: float = PATIENT) -> Self:
        return cls(Transport(nodes(settings), serializers=_SERIALIZERS, meta_header=False), timeout)

    def request(
        self,
        method: str,
        path: str,
        body: Json | bytes | None = None,
        *,
        timeout: float | None = None,
    ) -> Any:
        """The reply's JSON. A body of bytes is sent as JSON lines."""
        with _reaching(self.address):
            reply = self.transport.perform_request(
                method,
                path,
                body=body,
                headers=_LINES if isinstance(body, bytes) else _JSON,
                request_timeout=timeout or self.timeout,
            )
        return _checked(reply, self.address)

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
        self.transport.close()


class AsyncEngine:
    """`Engine` for asyncio, as far as serving needs it."""

    def __init__(self, transport: AsyncTransport, timeout: float = PATIENT) -> None:
        self.transport = transport
        self.timeout = timeout
        self.address = _address(transport)

    @classmethod
    def connect(cls, settings: Settings, timeout: float = PATIENT) -> Self:
        transport = AsyncTransport(nodes(settings), serializers=_SERIALIZERS, meta_header=False)
        return cls(transport, timeout)

    async def request(self, method: str, path: str, body: Json | None = None) -> Any:
        with _reaching(self.address):
            reply = await self.transport.perform_request(
                method, path, body=body, headers=_JSON, request_timeout=self.timeout
            )
        return _checked(reply, self.address)

    async def close(self) -> None:
        await self.transport.close()


def hits(reply: Json) -> list[Json]:
    """The hits of a search. A reply is 200 even when shards failed, and then its list is wrong."""
    shards = reply.get("_shards", {})
    if shards.get("failed") or reply.get("timed_out"):
        causes = [cause(failure.get("reason")) for failure in shards.get("failures", [])]
        raise EngineError(
            f"The engine answered from only part of the index: {(causes or ['no cause given'])[0]}."
            "\nCheck the cluster's health."
        )
    found: list[Json] = reply.get("hits", {}).get("hits", [])
    return found


def cause(error: Any) -> str:
    """The most telling reason in one of the engine's error objects."""
    if not isinstance(error, dict):
        return " ".join(str(error).split())[:300]
    root = (error.get("root_cause") or [error])[0]
    return cause(root.get("reason") or root.get("type") or str(error))


def _address(transport: Transport) -> str:
    return ",".join(sorted(address(node.config) for node in transport.node_pool.all()))


@contextmanager
def _reaching(where: str) -> Iterator[None]:
    try:
        yield
    except TlsError as error:
        raise EngineError(
            f"No trusted connection to the engine at {where}: {error.message}\n"
            "Give its certificate authority with --ca-file, or use http:// if it has no TLS."
        ) from None
    except ConnectionTimeout:
        raise EngineError(
            f"The engine at {where} did not answer in time.\nCheck its health and try again."
        ) from None
    except SerializationError:
        raise EngineError(
            f"{where} does not answer as Elasticsearch or OpenSearch does.\n"
            "Check --url or ESQAC_URL."
        ) from None
    except TransportError:
        raise EngineError(
            f"Cannot reach the engine at {where}.\nStart it, correct --url or ESQAC_URL, "
            "or leave both unset to use the local engine."
        ) from None


def _checked(reply: TransportApiResponse, where: str) -> Any:
    status, body = reply.meta.status, reply.body
    if status < 300:
        if isinstance(body, dict | list):
            return body
        raise EngineError(
            f"{where} does not answer as Elasticsearch or OpenSearch does.\n"
            "Check --url or ESQAC_URL."
        )
    error = body.get("error", body) if isinstance(body, dict) else body
    kind = error.get("type", "") if isinstance(error, dict) else ""
    if status == 401:
        message = (
            f"The engine at {where} did not accept the credentials.\n"
            "Set ESQAC_API_KEY, or ESQAC_USERNAME and ESQAC_PASSWORD."
        )
    else:
        message = f"The engine at {where} refused a request ({status}): {cause(error)}"
    raise EngineError(message, status=status, kind=kind)
