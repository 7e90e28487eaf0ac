import json

import numpy as np
import pytest

import esqac
from esqac import EsqacError
from esqac.engine import local
from esqac.replay.standings import keeps_tiers
from esqac.scoring.profile_file import read_profile
from esqac.scoring.weights import DEFAULT_WEIGHTS
from tests.made_logs import run
from tests.replayed_logs import by_day, day, drawn_log, fickle_log


@pytest.fixture(autouse=True)
def _no_engine(monkeypatch):
    monkeypatch.setattr(local, "running_url", lambda: None)
    monkeypatch.setattr(local, "start", lambda *_: pytest.fail("an engine was started"))


def test_a_planted_gain_is_found_and_holds_on_later_periods():
    found = esqac.tune(fickle_log(), out="tuned.toml")
    weights = found.profile.weights_at(1)
    assert found.better
    assert max(found.searched) < min(found.checked)
    assert weights["latest"] > 3 * weights["popularity"]
    assert keeps_tiers([found.profile])
    assert read_profile("tuned.toml") == found.profile
    mrr = esqac.evaluate(profiles=["default", "tuned.toml"]).table["mrr"]
    assert mrr.tolist()[-2:] == pytest.approx(found.table.loc["checked"].tolist()[:2])


def test_signals_that_cannot_be_judged_and_held_weights_stay():
    found = esqac.tune(fickle_log(12), weights={"recent": 2})
    assert found.unjudged == ("season", "value", "area", "genre")
    weights = found.profile.weights_at(1)
    assert [weights[name] for name in found.unjudged] == [
        DEFAULT_WEIGHTS[n] for n in found.unjudged
    ]
    assert weights["recent"] == 2


def test_the_search_is_seeded_and_blind_to_the_checked_periods():
    log = fickle_log(12)
    other = log.assign(count=np.where(log["time"] >= str(day(10)), 7, log["count"]))
    one, two = esqac.tune(log, store="one"), esqac.tune(other, store="two")
    assert one.checked[0] == day(10)
    assert one.profile == two.profile != esqac.tune(store="one", seed=5).profile


def test_a_winner_that_fails_its_check_is_not_better():
    fickle = np.random.default_rng(2).lognormal(3, 1.5, (3, 200))
    # Runs of four like days reward recency, until each day is the long-run mean.
    rates = np.vstack([fickle.repeat(4, axis=0), fickle.mean(axis=0), fickle[:2].mean(axis=0)])
    found = esqac.tune(drawn_log(rates), start=day(5), check_from=day(12))
    assert found.table["difference"]["searched"] > 0
    assert not found.better


def test_where_weights_change_nothing_none_is_changed():
    found = esqac.tune(by_day(*[{"lamp": 9, "mat": 5}] * 4))
    assert not found.better
    assert found.profile.weights_at(1)["popularity"] == DEFAULT_WEIGHTS["popularity"]


def test_bands_part_where_short_and_long_prefixes_want_different_weights():
    # Rivals under one letter burst for a day. Rivals under three letters take turns for good.
    def searches(at):
        brief = {"ab always": 300, "ac burst": 900 if at % 4 == 1 else 3}
        turns = {f"zzz {word}": 3 for word in ("one", "two", "six", "ten")}
        turns[list(turns)[at // 4]] = 100
        return brief | turns | {"zza always": 2000, **{f"zz{n} also": 900 for n in range(9)}}

    log = by_day(*map(searches, range(16)))
    one, two = (esqac.tune(log, bands=bands, longest=4, start=day(4)) for bands in (1, 2))
    assert [band.start for band in two.profile.bands] == [0, 3]
    assert two.table["tuned"]["searched"] > one.table["tuned"]["searched"]


def test_tuning_for_value_raises_its_weight():
    rng = np.random.default_rng(3)
    log = drawn_log(np.tile(rng.lognormal(3, 0.7, 200), (10, 1)))
    prices = dict(zip(log["query"].unique(), rng.lognormal(0, 1.5, 200), strict=True))
    found = esqac.tune(
        log.assign(value=log["count"] * log["query"].map(prices)), measure="value_mrr"
    )
    assert found.better
    assert found.profile.weights_at(1)["value"] > 1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"measure": "coverage"}, "Choose from mrr"),
        ({"measure": "value_mrr"}, "has a value"),
        ({"bands": 4}, "--bands"),
        ({"weights": {"start": 1}}, "cannot be held"),
        ({"start": day(3)}, "a later one to search on"),
        ({"area": "東京"}, "--name"),
        ({"name": "No Good"}, "name of a profile"),
        ({"name": "exp.1"}, "experiment"),
    ],
)
def test_bad_requests_are_explained(given, message):
    with pytest.raises(EsqacError, match=message):
        esqac.tune(by_day(*[{"lamp": 9}] * 4), **given)


def test_the_command_shows_its_progress_and_its_verdict():
    fickle_log(8).to_csv("log.csv", index=False)
    shown = run({}, "tune", "log.csv", "--measure", "keystrokes_saved")
    assert "Searching for weights" in shown.stderr
    assert "checked periods" in shown.stderr
    assert "not judged" in shown.stdout
    assert json.loads(run({}, "tune", "--json").stdout)["applied"] is False
