"""A gateway on loopback in front of the real engine, with TLS, a login and faults on demand."""

import http.client
import json
import ssl
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    body: bytes
    headers: dict
    engine: str

    def forward(self, body=None):
        """The engine's own (status, body)."""
        sent = self if body is None else replace(self, body=body)
        kept = {name: self.headers[name] for name in ("content-type",) if name in self.headers}
        with closing(http.client.HTTPConnection(self.engine, timeout=120)) as connection:
            connection.request(sent.method, sent.path, sent.body or None, kept)
            reply = connection.getresponse()
            return reply.status, reply.read()


def refusal(status, kind, reason="made up by the test's gateway"):
    return status, json.dumps({"error": {"type": kind, "reason": reason}}).encode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_call(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = Call(self.command, self.path, body, headers, self.server.engine)
        self.server.calls.append(call)
        try:
            reply = self.server.answer(call)
        except (OSError, http.client.HTTPException):
            reply = refusal(502, "bad_gateway")
        if reply is None:
            self.close_connection = True
            return
        self.send_response(reply[0])
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(reply[1])))
        self.end_headers()
        self.wfile.write(reply[1])

    do_GET = do_POST = do_PUT = do_DELETE = handle_call

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    def handle_error(self, *_):
        """Clients that hang up are what these tests are about."""


@contextmanager
def gateway(engine_url, answer=Call.forward, certificate=None):
    """`answer` gives a call's (status, body), or None to hang up. It may be replaced."""
    server = _Server(("127.0.0.1", 0), _Handler)
    server.engine, server.answer, server.calls = urlsplit(engine_url).netloc, answer, []
    server.url = f"http{'s' * bool(certificate)}://127.0.0.1:{server.server_port}"
    if certificate:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        certificate.configure_cert(context)
        server.socket = context.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
