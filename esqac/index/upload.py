"""Filling a new index that nobody reads yet."""

from esqac.engine import bulk
from esqac.engine.connection import Engine, hits
from esqac.errors import EsqacError
from esqac.index import mapping
from esqac.index.builds import Build
from esqac.index.documents import Documents
from esqac.index.names import template_id
from esqac.progress import step
from esqac.settings import BuildSettings

_MERGE_SECONDS = 4 * 3600


def upload(
    engine: Engine,
    build: Build,
    documents: Documents,
    settings: BuildSettings,
    timezone: str,
) -> None:
    """Create the index of `build`, fill it, and check that it is whole and answers."""
    name = build.name
    body = mapping.definition(documents.layout, build.mark(), settings.shards)
    if not engine.request("PUT", f"/{name}", body)["shards_acknowledged"]:
        raise EsqacError(
            f"The engine at {engine.address} found no room for a new index.\n"
            "Check the cluster's health and its free disk space."
        )
    with step("Indexing", len(documents)) as advance:
        bulk.send(engine, name, documents.batches(timezone), advance)
    with step("Merging segments"):
        # One segment makes each term one lookup, and the index is never written again.
        engine.request("POST", f"/{name}/_refresh", timeout=_MERGE_SECONDS)
        engine.request("POST", f"/{name}/_forcemerge?max_num_segments=1", timeout=_MERGE_SECONDS)
        engine.request("POST", f"/{name}/_refresh")

    indexed = engine.request("GET", f"/{name}/_count")["count"]
    call = {"id": template_id(build.alias, "suggest"), "params": {"prefix": ""}}
    answers = hits(engine.request("POST", f"/{name}/_search/template", call))
    if indexed != len(documents) or bool(answers) != bool(build.suggestions):
        raise EsqacError(
            f"The new index holds {indexed:,} of {len(documents):,} documents and gives "
            f"{len(answers)} suggestions, so it was not published.\n"
            "Check the cluster's health, and run the command again."
        )
    _replicate(engine, name, settings.replicas)


def _replicate(engine: Engine, name: str, replicas: int | None) -> None:
    """Copying the merged files costs less than indexing twice. Wait for the copies that fit."""
    copies = (
        {"auto_expand_replicas": "0-1"} if replicas is None else {"number_of_replicas": replicas}
    )
    engine.request("PUT", f"/{name}/_settings", copies)
    wait = f"wait_for_no_initializing_shards=true&timeout={_MERGE_SECONDS}s"
    engine.request("GET", f"/_cluster/health/{name}?{wait}", timeout=_MERGE_SECONDS)
