"""From settings to the nodes of a cluster."""

import base64
import re
import ssl
from dataclasses import replace
from urllib.parse import unquote, urlsplit

import certifi
from elastic_transport import NodeConfig
from elastic_transport.client_utils import basic_auth_to_header, parse_cloud_id

from esqac.errors import EsqacError
from esqac.settings import Settings


def nodes(settings: Settings) -> list[NodeConfig]:
    """The nodes that `settings` name. With none named, the local engine, started if need be."""
    if settings.is_local:
        from esqac.engine import local

        # Credentials in the environment are meant for a real cluster: they stay there.
        return [_node(local.running_url() or local.start())]
    urls = settings.url.split(",") if settings.url else [_cloud_url(settings.cloud_id or "")]
    named = [_secured(_node(url.strip(), settings.password), settings) for url in urls]
    return list({address(node): node for node in named}.values())


def address(node: NodeConfig) -> str:
    """The node's URL, without credentials."""
    host = f"[{node.host}]" if ":" in node.host else node.host
    return f"{node.scheme}://{host}:{node.port}{node.path_prefix}"


def _node(url: str, password: str | None = None) -> NodeConfig:
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
        if parts.scheme not in ("http", "https") or not parts.hostname or not port:
            raise ValueError
        if "@" in parts.path + parts.query + parts.fragment:
            raise ValueError
    except ValueError:
        # The URL is not quoted: it may hold a password.
        raise EsqacError(
            "The engine's URL cannot be read.\nWrite it as http://host:9200 or https://host:9200, "
            "and give a password in ESQAC_PASSWORD or percent-encoded."
        ) from None
    headers = {}
    if parts.username:
        login = (unquote(parts.username), unquote(parts.password or "") or password or "")
        headers["authorization"] = basic_auth_to_header(login)
    return NodeConfig(parts.scheme, parts.hostname, port, parts.path.rstrip("/"), headers=headers)


def _secured(node: NodeConfig, settings: Settings) -> NodeConfig:
    headers = dict(node.headers)
    if settings.api_key:
        headers["authorization"] = f"ApiKey {_encoded(settings.api_key)}"
    elif settings.username:
        login = (settings.username, settings.password or "")
        headers["authorization"] = basic_auth_to_header(login)
    trust = _trust(settings.ca_file) if node.scheme == "https" or settings.ca_file else None
    return replace(node, headers=headers, ssl_context=trust if node.scheme == "https" else None)


def _encoded(api_key: str) -> str:
    """Elasticsearch shows a key both encoded and as `id:key`."""
    key = api_key.strip().removeprefix("ApiKey ")
    # The HTTP library would refuse it too, but quote it.
    if not re.fullmatch(r"[!-~]+", key):
        raise EsqacError(
            "The API key holds a blank, a line break or a character beyond ASCII.\n"
            "Set ESQAC_API_KEY to the key's encoded form, on one line."
        )
    return base64.b64encode(key.encode()).decode() if ":" in key else key


def _trust(file: str | None) -> ssl.SSLContext:
    """The transport's own context lets any certificate pass for an IP address, under asyncio."""
    context = ssl.create_default_context()
    # Python 3.13 would refuse the many private authorities that lack a key usage extension.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    try:
        context.load_verify_locations(file or certifi.where())
    except OSError as error:
        why = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise EsqacError(
            f"The CA file {file} cannot be used: {why}.\nCorrect --ca-file or ESQAC_CA_FILE."
        ) from None
    return context


def _cloud_url(cloud_id: str) -> str:
    try:
        host_and_port = parse_cloud_id(cloud_id).es_address
    except ValueError:
        host_and_port = None
    if host_and_port is None:
        raise EsqacError(
            "The Elastic Cloud id cannot be read.\nCopy it whole from the deployment's page."
        )
    return "https://{}:{}".format(*host_and_port)
