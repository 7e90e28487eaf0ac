"""The service's replies, and the refusals that become replies."""

from typing import Any

import orjson
from starlette.requests import Request
from starlette.responses import Response

from esqac.errors import EsqacError

# A list that a browser or a proxy kept would outlive a block.
_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}


class RefusedError(EsqacError):
    """Its message goes to whoever asked, so it names no address, path or setting's value."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def json(value: Any, status: int = 200) -> Response:
    """`value` as JSON. Bytes are JSON already."""
    body = value if isinstance(value, bytes) else orjson.dumps(value)
    return Response(body, status, _HEADERS, "application/json")


def refusal(_: Request, error: Exception) -> Response:
    """For an `EsqacError`. One without a status is about the request."""
    status = error.status if isinstance(error, RefusedError) else 400
    response = json({"error": str(error).replace("\n", " ")}, status)
    if status == 503:
        response.headers["retry-after"] = "1"
    return response
