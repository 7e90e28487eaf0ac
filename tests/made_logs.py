"""Small logs made to order, and ways to ask the engine what it suggests."""

import json
import urllib.request

import pandas as pd
from click.testing import CliRunner

from esqac.cli import main

DAY = "2026-03-10"


def counts(searches, **columns):
    """A pre-aggregated log of one day, from {query: count}."""
    return pd.DataFrame(
        {"time": DAY, "query": list(searches), "count": list(searches.values())} | columns
    )


def by_users(searches, **columns):
    """A raw log of one day, from {query: the users who searched it}."""
    rows = [(query, str(user)) for query, users in searches.items() for user in users]
    log = pd.DataFrame(rows, columns=["query", "user"])
    times = pd.Timestamp(DAY) + pd.to_timedelta(log.index * 7, "s")
    return log.assign(**{"time": times} | columns)


def post(url, body):
    request = urllib.request.Request(
        url, json.dumps(body).encode(), {"content-type": "application/json"}
    )
    with urllib.request.urlopen(request, timeout=30) as reply:
        return json.load(reply)


def raw(where, prefix, template="suggest", **params):
    """The list that an application in any language gets from a stored template."""
    call = {"id": f"{where['index']}-{template}", "params": {"prefix": prefix} | params}
    reply = post(f"{where['url']}/{where['index']}/_search/template", call)
    return [hit["fields"]["text"][0] for hit in reply["hits"]["hits"]]


def run(where, *arguments):
    """Run the command line. Anything but a clean exit or a plain error raises."""
    settings = {f"ESQAC_{name.upper()}": str(value) for name, value in where.items()}
    return CliRunner().invoke(main, list(map(str, arguments)), env=settings, catch_exceptions=False)
