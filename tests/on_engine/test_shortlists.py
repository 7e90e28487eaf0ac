"""Shortlists give exactly the list that scoring every match gives, in the engine and in Python."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from esqac.engine.connection import hits
from esqac.index import shortlists
from esqac.jobs.publish import publishing
from esqac.jobs.site import opened
from esqac.rules import Rules
from esqac.scoring.profile import Profile
from esqac.scoring.ranked import ranked
from esqac.settings import BuildSettings
from esqac.snapshot.curated import curate
from tests.random_snapshots import random_request, random_snapshot


def listed(site, request):
    call = {"id": f"{site.index}-suggest", "params": request.params()}
    found = hits(site.meta.engine.request("POST", f"/{site.index}/_search/template", call))
    return [(hit["fields"]["text"][0], np.float32(hit["_score"])) for hit in found]


def assert_exact(site, snapshot, requests, profile=None):
    edition = curate(snapshot, Rules())
    texts = snapshot.texts.to_pylist()
    full = 0
    for request in requests:
        order = ranked(edition, request, profile or Profile(), date(2026, 1, 1))
        expected = [
            (texts[row], score) for row, score in zip(order.ordinals, order.scores, strict=True)
        ]
        assert listed(site, request) == expected[: request.size], request
        assert listed(site, replace(request, exhaustive=True)) == expected[: request.size], request
        full += len(expected) > 3 * request.size
    assert full > len(requests) / 4, "too few requests had anything to prune"


@pytest.mark.parametrize(
    ("seed", "language", "settings", "most_pairs"),
    [
        (1, "en", BuildSettings(), 2000),
        (2, "ja", BuildSettings(), 2000),
        (3, "en", BuildSettings(shards=3), 2),
        (4, "ja", BuildSettings(depth=12), 4),
    ],
)
def test_random_signals(engine_url, index_name, monkeypatch, seed, language, settings, most_pairs):
    monkeypatch.setattr(shortlists, "_MOST_PAIRS_EACH", most_pairs)
    rng = np.random.default_rng(seed)
    snapshot = random_snapshot(rng, 6000, language)
    texts = snapshot.texts.to_pylist()
    with opened({"url": engine_url, "index": index_name}) as site:
        with site.store.lock(), publishing(site) as publisher:
            publisher.publish(snapshot, settings)
        assert_exact(site, snapshot, [random_request(rng, texts) for _ in range(250)])
