"""Smoke queries: prefixes typed into a new index before anyone else types into it."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date

import numpy as np

from esqac import text
from esqac.engine.connection import hits
from esqac.engine.meta import Meta
from esqac.index import shared
from esqac.index.builds import Build
from esqac.index.names import template_id
from esqac.scoring.ranked import ranked
from esqac.scoring.request import Request
from esqac.settings import DEFAULT_SIZE
from esqac.snapshot.curated import Edition

Lister = Callable[[str], list[str]]
"""From a prefix to its suggestions."""

_SAMPLES = 8


def from_index(meta: Meta, build: Build) -> Lister:
    """The lists that applications would get, through the stored template."""

    def listed(prefix: str) -> list[str]:
        call = {"id": template_id(meta.index, "suggest"), "params": {"prefix": prefix}}
        reply = meta.engine.request("POST", f"/{build.name}/_search/template", call)
        return [hit["fields"]["text"][0] for hit in hits(reply)]

    return listed


def from_edition(meta: Meta, edition: Edition) -> Lister:
    """The same lists, worked out without an index."""
    profile = shared.read_profile(meta, None)

    def listed(prefix: str) -> list[str]:
        best = ranked(edition, Request(prefix), profile, date.today()).ordinals[:DEFAULT_SIZE]
        return list(edition.snapshot.texts.take(best).to_pylist())

    return listed


def own_failures(queries: Sequence[str], listed: Lister) -> Iterator[str]:
    """Each `PREFIX` must give a suggestion, and each `PREFIX=QUERY` must give that one."""
    for query in queries:
        prefix, _, wanted = query.partition("=")
        found = listed(prefix)
        if not found:
            yield f"The smoke query {prefix!r} gives no suggestion."
        elif wanted and text.identity(wanted) not in map(text.identity, found):
            yield f"The smoke query {prefix!r} does not give {wanted!r}."


def automatic_failures(edition: Edition, listed: Lister, expected: Lister) -> Iterator[str]:
    """Suggestions from the strongest to the weakest, typed in part and in full, must be found."""
    shown = np.flatnonzero(edition.shown)
    places = np.geomspace(1, len(shown), _SAMPLES).round().astype(int) - 1 if len(shown) else []
    for whole in edition.snapshot.texts.take(np.unique(shown[places])).to_pylist():
        for prefix in (whole[:1], whole):
            found = listed(prefix)
            # Others may fill the list. Scoring every match is slow, so it only confirms a doubt.
            if whole not in found and len(found) < DEFAULT_SIZE and whole in expected(prefix):
                yield f"The smoke query {prefix!r} does not give {whole!r}, as it should."
                return
