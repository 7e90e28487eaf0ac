"""What the engine's replies mean, the failed ones above all."""

from typing import Any

from esqac.errors import EngineError

Json = dict[str, Any]

TIMED_OUT = "timeout"
UNSENT = "unreachable"
CUT_OFF = "cut_off"
"""The kinds of `EngineError` without a reply. Only an unsent request surely had no effect."""

_BUSY = (429, 502, 503, 504)
_PASSING_KINDS = (
    *(TIMED_OUT, UNSENT, CUT_OFF, "rejected_execution", "circuit_breaking", "unavailable_shards"),
    *("no_shard_available", "node_", "transport_exception", "illegal_index_shard_state"),
)


def is_passing(status: int | None, kind: str) -> bool:
    """Whether the same request may succeed a moment later, or on another node."""
    return status in _BUSY or any(sign in kind for sign in _PASSING_KINDS)


def hits(reply: Json) -> list[Json]:
    """The hits of a search. A reply is 200 even when shards failed, and then its list is wrong."""
    shards = reply.get("_shards", {})
    # A shard that is not there at all counts as neither failed nor successful.
    is_short = shards.get("successful", 0) < shards.get("total", 0) and "successful" in shards
    if is_short or shards.get("failed") or reply.get("timed_out"):
        causes = [cause(failure.get("reason")) for failure in shards.get("failures", [])]
        raise EngineError(
            f"The engine answered from only part of the index: {(causes or ['no cause given'])[0]}."
            "\nCheck the cluster's health.",
            status=503,
        )
    found: list[Json] = reply.get("hits", {}).get("hits", [])
    return found


def cause(error: Any) -> str:
    """The most telling reason in one of the engine's error objects."""
    if not isinstance(error, dict):
        return " ".join(str(error).split())[:300]
    root = (error.get("root_cause") or [error])[0]
    return cause(root.get("reason") or root.get("type") or str(error))


def refusal(status: int, body: Any, where: str) -> EngineError:
    error = body.get("error", body) if isinstance(body, dict) else body
    kind = str(error.get("type", "")) if isinstance(error, dict) else ""
    if status == 401:
        message = (
            f"The engine at {where} did not accept the credentials.\n"
            "Set ESQAC_API_KEY, or ESQAC_USERNAME and ESQAC_PASSWORD."
        )
    else:
        message = f"The engine at {where} refused a request ({status}): {cause(error)}"
        if status == 403 and kind != "cluster_block_exception":
            message += "\nGrant the privileges that docs/operations.md lists."
        elif status in _BUSY:
            message += "\nCheck its health and try again."
    return EngineError(message, status=status, kind=kind)


def silence(kind: str, where: str) -> EngineError:
    if kind == TIMED_OUT:
        message = f"The engine at {where} did not answer in time.\nCheck its health and try again."
    else:
        message = (
            f"Cannot reach the engine at {where}.\nStart it, correct --url or ESQAC_URL, "
            "or leave both unset to use the local engine."
        )
    return EngineError(message, kind=kind)


def distrust(detail: str, where: str) -> EngineError:
    return EngineError(
        f"No trusted connection to the engine at {where}: {detail}\n"
        "Give its certificate authority with --ca-file, or use http:// if it has no TLS."
    )


def stranger(where: str) -> EngineError:
    return EngineError(
        f"{where} does not answer as Elasticsearch or OpenSearch does.\nCheck --url or ESQAC_URL."
    )
