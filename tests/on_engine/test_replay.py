"""Replayed lists are the engine's, and tuned weights reach callers without touching the index."""

from datetime import date

import numpy as np
import pytest

import esqac
from esqac.jobs.replaying import Known, load_replay
from esqac.jobs.site import opened
from esqac.replay.held_out import Selection
from esqac.sample import shop_log
from esqac.scoring.profile import Band, Profile
from tests.made_logs import post, raw, run
from tests.replayed_logs import by_day, fickle_log, replayed_lists


def test_replayed_lists_equal_the_engines(where):
    start = date(2026, 9, 29)
    esqac.build(shop_log(), as_of=start, **where)
    esqac.block("boots", match="word", **where)
    esqac.pin("s", "gift card", **where)
    esqac.pin("c", "umbrella", area="London", **where)
    loose = {"season": 3, "trend": 0, "start": 0.5, "reading": 0.4, "word": 0.3}
    banded = Profile("banded", (Band(0, loose), Band(3, {"popularity": 0, "area": 0.3})))
    esqac.push_profile(banded, **where)

    with opened(where) as site:
        replay = load_replay(site, Known.of(site), [], {})
    [one] = replay.rounds([start], Selection(100), 5)
    history, rng = replay.history, np.random.default_rng(0)
    asked = [
        (query[: rng.integers(1, 5)], history.areas[row.area], history.genres[row.genre])
        for row in one.searches.itertuples()
        for query in [history.spellings.cleaned[row.spelling].as_py()]
    ]
    asked += [(prefix, area, "") for prefix in ("s", "c", "ta", "とう") for area in ("", "london")]
    for profile, template in ((Profile(), "suggest"), (banded, "suggest-banded")):
        lists = replayed_lists(one.edition, asked, profile)
        assert sum(len(found) == 10 for found in lists) > 20
        for (prefix, area, genre), found in zip(asked, lists, strict=True):
            assert found == raw(where, prefix, template, area=area, genre=genre), prefix


def written(where):
    found = post(
        f"{where['url']}/{where['index']}/_search",
        {"size": 500, "version": True, "sort": "ordinal"},
    )
    return [(hit["_index"], hit["_id"], hit["_version"]) for hit in found["hits"]["hits"]]


def test_applied_weights_reach_the_raw_template_and_outlast_a_refresh(where):
    esqac.build(fickle_log(), **where)
    index, before = written(where), [raw(where, letter) for letter in "abcd"]
    esqac.evaluate(**where)
    tuning = esqac.tune(apply=True, bands=2, **where)
    assert tuning.applied
    assert written(where) == index

    weights = {f"w_{name}": weight for name, weight in tuning.profile.weights_at(1).items()}
    tuned = [raw(where, letter) for letter in "abcd"]
    assert tuned == [raw(where, letter, **weights) for letter in "abcd"] != before
    esqac.refresh(**where)
    assert [raw(where, letter) for letter in "abcd"] == tuned
    assert not esqac.tune(apply=True, bands=2, **where).applied
    esqac.revert_profile(**where)
    assert [raw(where, letter) for letter in "abcd"] == before


def test_tuning_for_an_area_makes_a_profile_of_its_own(where):
    esqac.build(fickle_log(area="São Paulo"), **where)
    tuning = esqac.tune(area="sao paulo", apply=True, **where)
    assert esqac.show_profile("sao-paulo", **where) == tuning.profile
    assert esqac.show_profile(**where) == Profile()


def test_what_is_no_better_is_not_applied(where):
    esqac.build(by_day(*[{"lamp": 9, "lock": 5}] * 5), **where)
    assert "Not applied" in run(where, "tune", "--apply").stderr
    assert esqac.show_profile(**where) == Profile()


def test_applying_needs_an_index(where):
    with pytest.raises(esqac.EsqacError, match="no suggestion index"):
        esqac.tune(fickle_log(5), apply=True, **where)
