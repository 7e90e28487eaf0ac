"""Taking blocked suggestions out of an index that is being served."""

from collections.abc import Iterator
from contextlib import suppress

import orjson

from esqac.engine import bulk
from esqac.engine.connection import Engine, Json, hits
from esqac.engine.meta import Meta
from esqac.errors import EngineError
from esqac.index import builds
from esqac.rules import Rules

_PAGE = 10_000
_FIELDS = {"stored_fields": "_none_", "docvalue_fields": ["ordinal", "text", "ending"]}
_REPLY = "filter_path=_scroll_id,_shards,timed_out,hits.hits.fields"


def hide(meta: Meta, build: builds.Build, rules: Rules) -> int:
    """Delete from `build` what `rules` block, and say how many suggestions went.

    The shortlists were pruned with those suggestions in them, so lists can have holes until the
    index is republished. Only the index is read, so this works without the store.
    """
    engine, name = meta.engine, build.name
    hidden = 0
    for page in _likely_first(engine, name, rules) if rules.blocks else ():
        found = [hit["fields"] for hit in page]
        blocked = rules.blocked_all([(one.get("text") or one["ending"])[0] for one in found])
        doomed = [one for one, is_blocked in zip(found, blocked, strict=True) if is_blocked]
        if doomed:
            builds.mark_for_repair(meta, build)
            deletions = ({"delete": {"_id": str(one["ordinal"][0])}} for one in doomed)
            body = b"".join(orjson.dumps(line) + b"\n" for line in deletions)
            bulk.send(engine, name, [(body, len(doomed))])
            engine.request("POST", f"/{name}/_refresh")
            hidden += sum("text" in one for one in doomed)
    return hidden


def _likely_first(engine: Engine, name: str, rules: Rules) -> Iterator[list[Json]]:
    """Pages of documents: those that the newest block's text completes to, and then all."""
    request = f"all\x1f\x1f\x1f{rules.blocks[-1].text}"
    completions = {"multi_match": {"query": request, "fields": ["start", "word"]}}
    queries: list[Json] = [completions, {"match_all": {}}]
    for query in queries:
        search = {"query": query, "size": _PAGE, "sort": ["_doc"], **_FIELDS}
        reply = engine.request("POST", f"/{name}/_search?scroll=2m&{_REPLY}", search)
        try:
            while page := hits(reply):
                yield page
                more = {"scroll": "2m", "scroll_id": reply["_scroll_id"]}
                reply = engine.request("POST", f"/_search/scroll?{_REPLY}", more)
        finally:
            with suppress(EngineError):
                engine.request("DELETE", "/_search/scroll", {"scroll_id": reply.get("_scroll_id")})
