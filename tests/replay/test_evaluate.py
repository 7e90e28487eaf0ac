import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import esqac
from esqac import EsqacError
from esqac.engine import local
from esqac.rules import Block, Rules
from esqac.scoring.profile import Band, Profile
from esqac.scoring.profile_file import write_profile
from esqac.store import Store
from tests.made_logs import run
from tests.replayed_logs import by_day, day, drawn_log, fickle_log

PAST = {"lamp": 30, "ladder": 20, "lock": 10}


@pytest.fixture(autouse=True)
def _no_engine(monkeypatch, tmp_path):
    monkeypatch.setattr(local, "running_url", lambda: None)
    monkeypatch.setattr(local, "start", lambda *_: pytest.fail("an engine was started"))


def sliced(found, by, ranker="MPC-ALL", measure="mrr"):
    rows = found.slices.query("by == @by and ranker == @ranker")
    return dict(zip(rows["slice"], rows[measure], strict=True))


def test_each_measure_on_a_log_small_enough_to_work_out():
    log = by_day(PAST, {"ladder": 2, "lock": 1, "new": 1}, value=[0, 0, 0, 0, 8, 0])
    found = esqac.evaluate(log, min_users=1)
    # Ladder is listed 2, 2, 1, 1, 1; lock 3, 1, 1, 1; and new, never seen, misses three times.
    assert found.table.loc["MPC-ALL"].to_dict() == pytest.approx(
        {
            "mrr": (2 * 4 + 1 / 3 + 3) / 17,
            "success_at_1": 9 / 17,
            "success_at_3": 14 / 17,
            "success_at_10": 14 / 17,
            "keystrokes_saved": (2 * 4 + 2) / 19,
            "coverage": 3 / 4,
            "value_mrr": (1 / 3 + 3) / 4,
        }
    )
    assert sliced(found, "length") == pytest.approx(
        {"1": (1 + 1 / 3) / 4, "2": 2 / 4, "3": 3 / 4, "4": 1, "5": 1}
    )
    assert sliced(found, "popularity", measure="searches") == {"torso": 2, "tail": 2}


def test_a_search_is_found_when_what_it_merges_into_is_listed():
    found = esqac.evaluate(by_day({"wi-fi router": 9}, {"WiFi Router": 5}), longest=2)
    assert found.table["mrr"].tolist() == [1] * 4
    assert found.costs["mrr"].tolist() == [0, 1, 1, 1]


def test_baselines_share_the_floor_and_filters_whose_cost_is_apart():
    counts = {"lamp": 6, "mat": 2, "jo@example.org": 4}
    found = esqac.evaluate(by_day(counts, counts), min_users=3, longest=1)
    assert found.table["mrr"].tolist() == [0.5] * 4
    assert found.costs["mrr"].tolist() == pytest.approx([1, 1, 8 / 12, 0.5])


def test_the_stores_copy_of_settings_rules_and_profiles_is_used():
    esqac.ingest(by_day(PAST, PAST), store="store")
    store, flat = Store("store"), Profile("flat", (Band(0, {"popularity": 0}),))
    store.remember("settings-esqac", {"min_users": 15})
    documents = {
        "rules": Rules(blocks=(Block("lamp"),)).to_dict(),
        "profiles": {"profiles": [flat.to_dict()]},
    }
    store.remember("shared-esqac", documents)
    found = esqac.evaluate(store="store", profiles="flat")
    assert found.table["coverage"]["flat"] == pytest.approx(20 / 60)
    assert esqac.evaluate(store="store", min_users=1).table["coverage"]["default"] == 0.5


def test_later_rows_leak_through_no_signal_floor_or_merge():
    earlier = fickle_log(8).assign(area=lambda log: log.index % 3, value=lambda log: log.index % 7)
    thin = {"rare lamp": 1, "item 3 do": 2, "wifi": 4, "wi-fi": 3, "blankt": 40, "blanket": 50}
    earlier = pd.concat([earlier, by_day(*[{}] * 6, thin, thin, area=0)])
    # Later, the rare pass the floor, other spellings take over, and all finds nothing.
    flood = dict.fromkeys([*earlier["query"][::3], "rare lamp", "WI-FI", "blanket", "new"], 10**6)
    later = by_day(*[{}] * 8, flood, flood, area=1, genre="late", value=10**9, hits=0)
    without, with_later = (
        esqac.evaluate(*logs, start=day(6), end=day(7), store=name).to_dict()
        for name, logs in (("without", [earlier]), ("with", [earlier, later]))
    )
    for found in (without, with_later):
        # Only the reason given for a column that the earlier days lack may differ.
        found["signals_off"] = list(found["signals_off"])
    assert without == with_later


def test_the_tested_period_does_not_leak_into_itself():
    found = esqac.evaluate(by_day({"rare": 1, "lamp": 9}, {"rare": 500, "new": 500}), min_users=3)
    assert not found.table[["mrr", "coverage"]].to_numpy().any()


def test_the_window_is_chosen_on_earlier_periods_only():
    old, new = {"lamp": 50, "lock": 1}, {"lamp": 1, "lock": 50}
    found = esqac.evaluate(by_day(*[old] * 9, new, new, new), min_users=1, start=day(10), longest=1)
    assert list(found.periods.values()) == [None, 1]
    assert list(sliced(found, "period", "MPC-R").values()) == pytest.approx([26 / 51, 50.5 / 51])
    assert found.windows["mrr"].idxmax() == "1"


def test_a_signal_and_a_split_that_matter_are_shown_to():
    rates = np.random.default_rng(0).lognormal(2, 1, (2, 200))
    areas = [
        drawn_log(np.tile(own, (20, 1)), area=name) for own, name in zip(rates, "NS", strict=True)
    ]
    found = esqac.evaluate(pd.concat(areas))
    assert found.signals["low"]["area"] > 0
    assert "Splitting by area pays" in found.to_html()
    assert "genre" in found.signals_off
    north = esqac.evaluate(area="n")
    assert north.table["mrr"]["default"] == pytest.approx(sliced(found, "area", "default")["N"])


def test_intervals_are_paired():
    write_profile(Profile("twin"), "twin.toml")
    found = esqac.evaluate(fickle_log(20), profiles=["default", "twin.toml"], weights={"latest": 9})
    pairs = found.comparisons.query("measure == 'mrr'").set_index(["ranker", "against"])
    assert pairs.loc["twin.toml", "default"][["low", "high"]].tolist() == [0, 0]
    assert pairs["low"]["default latest=9", "default"] > 0


def test_a_sample_is_seeded_and_close_to_the_whole():
    whole = esqac.evaluate(fickle_log(10)).table["mrr"]["default"]
    one, again, other = (esqac.evaluate(sample=300, seed=seed) for seed in (1, 1, 2))
    assert one.to_dict() == again.to_dict() != other.to_dict()
    assert one.table["mrr"]["default"] == pytest.approx(whole, abs=0.02)


@pytest.mark.parametrize(
    ("given", "starts"),
    [
        ({}, [24, 25, 26, 27, 28, 29]),
        ({"start": day(3), "end": day(12), "every": 4}, [3, 7, 11]),
        ({"period": "week", "start": day(17)}, [15, 22, 29]),
        ({"periods": [day(9), str(day(2))]}, [2, 9]),
    ],
)
def test_periods_are_picked_or_named(given, starts):
    found = esqac.evaluate(by_day(*[PAST] * 30), **given)
    assert list(found.periods) == [str(day(number)) for number in starts]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"start": "2030-01-01"}, "Choose from 2026-03-02"),
        ({"start": "soon"}, "--from"),
        ({"period": "month"}, "only one month"),
        ({"area": "Oslo"}, "no area column"),
        ({"profiles": "nope"}, "no profile 'nope'"),
        ({"weights": {"season": -1}}, "negative"),
        ({"longest": 0}, "--longest"),
        ({"every": 0}, "--every"),
    ],
)
def test_bad_requests_are_explained(given, message):
    with pytest.raises(EsqacError, match=message):
        esqac.evaluate(by_day(PAST, PAST), **given)


def test_no_store_is_explained():
    with pytest.raises(EsqacError, match="no store"):
        esqac.evaluate()


@pytest.mark.parametrize("log", [by_day({"a": 1}, {"b": 1}), by_day({"!": 9}, {"!": 9, " ?": 4})])
def test_a_log_with_nothing_to_suggest_still_reports(log):
    found = esqac.evaluate(log)
    assert "MPC-ALL" in found.to_html()
    json.dumps(found.to_dict(), allow_nan=False)


def test_the_command_prints_tables_or_json_and_writes_an_inert_page():
    hostile = "<script>alert(1)</script>\x1b[2J"
    by_day(PAST, PAST, PAST, area=hostile, genre='"><img src=x>').to_csv("log.csv", index=False)
    shown = run({}, "evaluate", "log.csv", "--weight", "season=2", "--html", "report.html").stdout
    assert "O-MPC-R" in shown
    assert "default season=2" in shown
    assert "\x1b" not in shown
    assert json.loads(run({}, "evaluate", "--json").stdout)["table"][0]["ranker"] == "MPC-ALL"

    tags, parser = {}, HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.setdefault(tag, []).extend(attributes)
    parser.feed(Path("report.html").read_text(encoding="utf-8"))
    assert "svg" in tags
    assert not {"script", "img", "link"} & tags.keys()
    assert run({}, "evaluate", "--html", "log.csv").exit_code == 2
