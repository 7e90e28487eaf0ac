"""TLS, credentials, lent clients and several nodes, through a gateway before the real engine."""

import asyncio
import base64
import json
import logging
import socket
import threading
import traceback
from pathlib import Path

import elastic_transport
import elasticsearch
import opensearchpy
import pytest
import trustme

import esqac
from esqac import EngineError, EsqacError
from esqac.engine.connection import Engine
from esqac.settings import Settings
from tests.gateway import gateway, refusal
from tests.made_logs import counts, run

FEW = {"tent": 90, "teapot": 60, "telescope": 30}
PASSWORD, KEY_SECRET = "p@ss:wörd/1", "s3cr3t-0f-the-key"
BASIC = base64.b64encode(f"me:{PASSWORD}".encode()).decode()
KEY = base64.b64encode(f"key-id:{KEY_SECRET}".encode()).decode()
SECRETS = (PASSWORD, "p%40ss", BASIC, KEY, KEY_SECRET)


def guarded(call):
    if call.headers.get("authorization") in (f"Basic {BASIC}", f"ApiKey {KEY}"):
        return call.forward()
    return refusal(401, "security_exception")


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    made = trustme.CA()
    made.file = str(tmp_path_factory.mktemp("tls") / "ca.pem")
    made.cert_pem.write_to_path(made.file)
    return made


@pytest.fixture
def door(engine_url, authority):
    with gateway(engine_url, guarded, authority.issue_cert("127.0.0.1", "localhost")) as through:
        yield through


@pytest.fixture(scope="module")
def index(module_where):
    esqac.build(counts(FEW), **module_where)
    return module_where["index"]


def listed(index, **access):
    async def awaited():
        async with esqac.AsyncSuggester(index=index, **access) as suggester:
            return await suggester.suggest("te")

    with esqac.Suggester(index=index, **access) as suggester:
        found = suggester.suggest("te")
    assert asyncio.run(awaited()) == found
    return [one.text for one in found]


def assert_no_secret(*texts):
    assert [secret for secret in SECRETS for text in texts if secret in text] == []


@pytest.mark.parametrize(
    "login",
    [
        {"api_key": KEY},
        {"api_key": f"key-id:{KEY_SECRET}\n"},
        {"username": "me", "password": PASSWORD},
        {"url": "https://me:p%40ss%3Aw%C3%B6rd%2F1@127.0.0.1:{port}"},
        {"url": "https://me@127.0.0.1:{port}/", "password": PASSWORD},
    ],
)
def test_ways_to_log_in(index, door, authority, login):
    url = login.get("url", door.url).format(port=door.server_port)
    assert listed(index, **login | {"url": url}, ca_file=authority.file) == list(FEW)


def test_a_cloud_id_names_the_host():
    deployment = base64.b64encode(b"cloud.example:9243$search$kibana").decode()
    engine = Engine.connect(Settings.resolve(cloud_id=f"shop:{deployment}", api_key=KEY))
    assert engine.address == "https://search.cloud.example:9243"


def test_a_whole_job_leaves_no_secret(where, door, authority, caplog):
    caplog.set_level(logging.DEBUG)
    url = door.url.replace("//", "//me:p%40ss%3Aw%C3%B6rd%2F1@")
    secured = where | {"url": url, "ca_file": authority.file, "api_key": KEY}
    counts(FEW).to_csv("log.csv", index=False)
    done = [run(secured, *line.split()) for line in ("refresh log.csv", "status --json", "status")]
    assert [one.exit_code for one in done] == [0, 0, 0]
    settings = Settings.resolve(**secured, password=PASSWORD)
    saved = [file.read_text("latin-1") for file in Path().rglob("*") if file.is_file()]
    sent = [call.body.decode() for call in door.calls]
    shown = [repr(settings), repr(Engine.connect(settings)), caplog.text]
    assert_no_secret(*(one.output for one in done), *saved, *sent, *shown)


def quoting(call):
    return 400, json.dumps({"error": f"bad request: {call.headers} {PASSWORD}"}).encode()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ca_file": None}, "No trusted connection"),
        ({"ca_file": "stranger.pem"}, "No trusted connection"),
        ({"certificate": "other.example"}, "No trusted connection"),
        ({"ca_file": "absent.pem"}, "--ca-file"),
        ({"ca_file": __file__}, "no PEM certificate"),
        ({"username": "you"}, "did not accept the credentials"),
        ({"api_key": f"{KEY}\n{KEY}"}, "on one line"),
        ({"cloud_id": "shop:???", "url": None}, "Cloud id cannot be read"),
        ({"answer": quoting}, r"Basic \*\*\*"),
        ({"answer": lambda call: refusal(403, "security_exception")}, "privileges"),
    ],
)
def test_a_failed_connection_names_no_secret(index, engine_url, authority, change, message):
    trustme.CA().cert_pem.write_to_path("stranger.pem")
    change = dict(change)
    certificate = authority.issue_cert(change.pop("certificate", "127.0.0.1"))

    async def awaited():
        async with esqac.AsyncSuggester(index=index, **access) as suggester:
            await suggester.suggest("te")

    with gateway(engine_url, change.pop("answer", guarded), certificate) as door:
        login = {"username": "me", "password": PASSWORD}
        access = {"url": door.url, "ca_file": authority.file} | login | change
        for call in (lambda: esqac.status(index=index, **access), lambda: asyncio.run(awaited())):
            with pytest.raises(EsqacError, match=message) as raised:
                call()
            assert_no_secret(*traceback.format_exception(raised.value), repr(raised.value))
    assert "trusted" not in message or door.calls == []


def lent(kind, door, ca_file):
    signed = {"authorization": f"ApiKey {KEY}"}
    if kind.endswith("Elasticsearch"):
        return getattr(elasticsearch, kind)(door.url, api_key=KEY, ca_certs=ca_file)
    if kind.endswith("OpenSearch"):
        return getattr(opensearchpy, kind)(door.url, headers=signed, ca_certs=ca_file)
    address = ("https", "127.0.0.1", door.server_port)
    node = elastic_transport.NodeConfig(*address, headers=signed, ca_certs=ca_file)
    return getattr(elastic_transport, kind)([node])


@pytest.mark.parametrize("kind", ["Elasticsearch", "OpenSearch", "Transport"])
def test_a_lent_client_builds_and_serves_and_stays_open(where, door, authority, kind, monkeypatch):
    client, closed = lent(kind, door, authority.file), []
    monkeypatch.setattr(getattr(client, "transport", client), "close", lambda: closed.append(1))
    report = esqac.build(counts(FEW), **where | {"url": None}, client=client)
    assert report.address == door.url
    assert listed(where["index"], client=client) == list(FEW)
    with pytest.raises(EngineError, match="no suggestion index"):
        listed(f"{where['index']}.unbuilt", client=client)
    door.answer = lambda call: None
    with pytest.raises(EngineError, match="Cannot reach"):
        listed(where["index"], client=client)
    assert closed == []


@pytest.mark.parametrize("kind", ["AsyncElasticsearch", "AsyncOpenSearch", "AsyncTransport"])
def test_a_lent_asynchronous_client(index, door, authority, kind):
    async def twice():
        client = lent(kind, door, authority.file)
        with pytest.raises(EsqacError, match="AsyncSuggester"):
            esqac.Suggester(index=index, client=client)
        for _ in range(2):
            async with esqac.AsyncSuggester(index=index, client=client) as suggester:
                assert [one.text for one in await suggester.suggest("te")] == list(FEW)
        await client.close()

    asyncio.run(twice())


def test_something_else_as_a_client_is_refused():
    with pytest.raises(EsqacError, match="client is a str"):
        esqac.Suggester(client="https://search.example.com")


def test_a_request_finds_the_one_node_that_answers(index, engine_url):
    def partly(call):
        reply = json.loads(call.forward()[1])
        reply |= {"_shards": {"total": 2, "successful": 1, "failed": 0}, "hits": {"hits": []}}
        return 200, json.dumps(reply).encode()

    over = threading.Event()
    with (
        socket.socket() as closed,
        gateway(engine_url, lambda call: over.wait() and None) as hung,
        gateway(engine_url, lambda call: refusal(503, "busy")) as busy,
        gateway(engine_url, partly) as partial,
        gateway(engine_url) as good,
    ):
        closed.bind(("127.0.0.1", 0))
        down = f"http://127.0.0.1:{closed.getsockname()[1]}"
        nodes = ",".join([down, hung.url, busy.url, good.url, good.url])
        with esqac.Suggester(nodes, index) as suggester:
            assert all(len(suggester.suggest("te")) == 3 for _ in range(8))
        assert hung.calls
        assert listed(index, url=f"{hung.url},{good.url}") == list(FEW)
        assert listed(index, url=f"{partial.url},{good.url}") == list(FEW)
        with pytest.raises(EngineError, match="only part"):
            listed(index, url=partial.url)
        with pytest.raises(EngineError, match="in time"):
            listed(index, url=hung.url, timeout=0.2)
        assert esqac.status(url=f"{down},{busy.url},{good.url}", index=index)["ok"]
        over.set()


def test_serving_only_reads_its_own_two_indexes(index, engine_url):
    with gateway(engine_url) as through, esqac.Suggester(through.url, index) as suggester:
        for prefix in ("te", "tepot", "large te"):
            suggester.suggest(prefix)
    reads = (f"POST /{index}/_search/template", f"GET /{index}-meta/_doc/")
    assert all(f"{call.method} {call.path}".startswith(reads) for call in through.calls)
