"""Ways to a cluster: a transport of esqac's own, or that of a client which the caller lends.

The `elasticsearch` client class refuses OpenSearch, and its version 9 refuses Elasticsearch 8.
Its transport speaks to all of them.
"""

import base64
import inspect
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import elastic_transport as elastic
import orjson
from urllib3.exceptions import NewConnectionError

from esqac.engine import replies
from esqac.engine.nodes import address, nodes
from esqac.engine.replies import Json
from esqac.errors import EngineError, EsqacError
from esqac.settings import Settings

_JSON = {"content-type": "application/json", "accept": "application/json"}
_LINES = _JSON | {"content-type": "application/x-ndjson"}


class _FastJson(elastic.JsonSerializer):
    def json_dumps(self, data: Any) -> bytes:
        return orjson.dumps(data, default=self.default)

    def json_loads(self, data: bytes) -> Any:
        return orjson.loads(data)


# Bytes pass through a serializer untouched, so this one serves for bulk bodies too.
_SERIALIZERS = dict.fromkeys(("application/json", "application/x-ndjson"), _FastJson())


class ElasticRoute:
    """Through elastic-transport, which picks the node and sets aside one that fails."""

    def __init__(self, transport: elastic.Transport, headers: Mapping[str, str]) -> None:
        self.transport = transport
        configs = [node.config for node in transport.node_pool.all()]
        self.addresses = sorted(map(address, configs))
        own = {name.lower(): value for name, value in headers.items()}
        self._json, self._lines = own | _JSON, own | _LINES
        self._secrets = _secrets([own, *(config.headers for config in configs)])

    def send(self, method: str, path: str, body: Json | bytes | None, timeout: float) -> Any:
        """One try on one node."""
        headers = self._lines if isinstance(body, bytes) else self._json
        return self.transport.perform_request(
            method, path, body=body, headers=headers, request_timeout=timeout, max_retries=0
        )

    def content(self, reply: elastic.TransportApiResponse, where: str) -> Any:
        if reply.meta.status >= 300:
            raise replies.refusal(reply.meta.status, _without(self._secrets, reply.body), where)
        return reply.body

    def failure(self, error: Exception, where: str) -> EngineError | None:
        if isinstance(error, elastic.TlsError):
            return _tls_failure(str(error.message), where)
        if isinstance(error, elastic.ConnectionTimeout):
            return replies.silence(replies.TIMED_OUT, where)
        if isinstance(error, elastic.SerializationError):
            return replies.stranger(where)
        if isinstance(error, elastic.TransportError):
            return _connection_failure(error.errors, where)
        return None


class OpenSearchRoute:
    """Through opensearch-py's transport, whose connections sign or authenticate each request."""

    def __init__(self, transport: Any) -> None:
        self.transport = transport
        hosts = [transport.kwargs | host for host in transport.hosts]
        self.addresses = sorted(map(_host_address, hosts))
        logins = [host.get("http_auth") for host in hosts]
        joined = [":".join(one) if isinstance(one, tuple | list) else one for one in logins]
        basic = [base64.b64encode(one.encode()).decode() for one in joined if isinstance(one, str)]
        self._secrets = _secrets(
            [*(host.get("headers") or {} for host in hosts), *({"authorization": b} for b in basic)]
        )

    def send(self, method: str, path: str, body: Json | bytes | None, timeout: float) -> Any:
        headers = _LINES if isinstance(body, bytes) else _JSON
        return self.transport.perform_request(
            method, path, params={"request_timeout": timeout}, body=body, headers=dict(headers)
        )

    def content(self, reply: Any, where: str) -> Any:
        return reply

    def failure(self, error: Exception, where: str) -> EngineError | None:
        # By name and shape: the library is the caller's, and need not be installed.
        name, status = type(error).__name__, getattr(error, "status_code", None)
        if name == "SerializationError":
            return replies.stranger(where)
        if status is None:
            return None
        text, detail = error.args[1:3]
        if isinstance(status, int):
            return replies.refusal(status, _without(self._secrets, detail or text), where)
        if name == "SSLError":
            return _tls_failure(str(text), where)
        if name == "ConnectionTimeout":
            return replies.silence(replies.TIMED_OUT, where)
        return _connection_failure([detail], where)


Route = ElasticRoute | OpenSearchRoute


def route(settings: Settings, own: type[elastic.Transport], rest: float) -> Route:
    """The caller's client, else an `own` transport that leaves a failed node `rest` seconds."""
    if settings.client is None:
        transport = own(
            nodes(settings),
            serializers=_SERIALIZERS,
            meta_header=False,
            dead_node_backoff_factor=rest,
            max_dead_node_backoff=30 * rest,
        )
        return ElasticRoute(transport, {})
    lent = getattr(settings.client, "transport", settings.client)
    if isinstance(lent, elastic.Transport):
        # The client, not its transport, holds the credentials, and has no public name for them.
        return ElasticRoute(lent, getattr(settings.client, "_headers", {}))
    if all(hasattr(lent, name) for name in ("perform_request", "hosts", "kwargs")):
        return OpenSearchRoute(lent)
    raise EsqacError(
        f"client is a {type(settings.client).__name__}.\nGive a client of the elasticsearch or "
        "opensearch-py package, or its transport; a URL goes in url."
    )


def is_async(route: Route) -> bool:
    return inspect.iscoroutinefunction(route.transport.perform_request)


def _host_address(host: Mapping[str, Any]) -> str:
    is_secure = host.get("use_ssl") or host.get("scheme") == "https"
    scheme, prefix = "https" if is_secure else "http", f"/{host.get('url_prefix', '').strip('/')}"
    name, port = host.get("host", "localhost"), host.get("port") or 9200
    return address(elastic.NodeConfig(scheme, name, int(port), prefix.rstrip("/")))


def _tls_failure(detail: str, where: str) -> EngineError:
    # A node that goes away in mid-handshake is no matter of trust.
    if "EOF" in detail:
        return replies.silence(replies.CUT_OFF, where)
    return replies.distrust(detail, where)


def _connection_failure(causes: Iterable[object], where: str) -> EngineError:
    is_unsent = any(isinstance(cause, NewConnectionError) for cause in causes)
    return replies.silence(replies.UNSENT if is_unsent else replies.CUT_OFF, where)


def _secrets(headers: Iterable[Mapping[str, str]]) -> list[str]:
    """Each credential as it is sent, and the password or key inside it."""
    found = set()
    for name, value in (header for some in headers for header in some.items()):
        if name.lower() == "authorization":
            found.add(token := value.rpartition(" ")[2])
            with suppress(ValueError):
                found.add(base64.b64decode(token).decode().partition(":")[2])
    return sorted(filter(None, found), key=len, reverse=True)


def _without(secrets: list[str], said: Any) -> Any:
    """A gateway's error page can quote the request, headers and all."""
    if isinstance(said, dict):
        return {name: _without(secrets, value) for name, value in said.items()}
    if isinstance(said, list):
        return [_without(secrets, value) for value in said]
    if isinstance(said, str) and secrets:
        # Whole words only: a short password must not garble the engine's names for errors.
        return re.sub(rf"(?<!\w)({'|'.join(map(re.escape, secrets))})(?!\w)", "***", said)
    return said
