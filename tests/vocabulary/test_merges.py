import random

import numpy as np
import pytest

from esqac.rules import Block, Curated, Rules
from esqac.vocabulary.edits import near_pairs
from esqac.vocabulary.spellings import strings
from tests.counted_logs import counted, daily, keys, merges, searched, signal, texts


def test_variants_pool_their_counts_and_show_the_commonest():
    found = counted(
        daily("Wi-Fi router", 9),
        daily("wifi router", 5),
        daily("ＷＩＦＩ  ROUTER ", 1),
        daily("ラーメン", 4),
        daily("らーめん", 2),
    )
    assert signal(found, "popularity", "counts") == {"Wi-Fi router": 15, "ラーメン": 6}
    assert merges(found)["wifi router"] == ("Wi-Fi router", "variant")
    assert "wifi router" in keys(found, "Wi-Fi router")
    rows = [tuple(row.values()) for row in found.keys.to_pylist()]
    assert len(rows) == len(set(rows))


MISSPELT = {
    "batlefield 3": "battlefield 3",
    "modern warefare": "modern warfare",
    "skyirm": "skyrim",
    "wireless keyboerd": "wireless keyboard",
    "headphonee": "headphone",
    "bevlkerung": "Bevölkerung",
}

DISTINCT = {
    "iphone 14": "iphone 15",
    "nfl 12": "nhl 12",
    "大津": "大阪",
    "horse": "house",
    "dessert wine": "desert wine",
    "pixelx": "pixel",
    "xperias": "xperia",
    "rtx4060ti": "rtx4070ti",
    "galaxy tabs9": "galaxy tabz9",
    "louis xviii": "louis xxiii",
    "bintendo": "nintendo",
    "kirche": "kirsche",
}


def test_rare_misspellings_fold_and_distinct_queries_do_not():
    pairs = MISSPELT | DISTINCT
    found = counted(*(daily(rare, 4) + daily(common, 400) for rare, common in pairs.items()))
    assert merges(found) == {rare: (common, "misspelling") for rare, common in MISSPELT.items()}
    assert signal(found, "popularity", "counts")["skyrim"] == 404


def test_a_spelling_that_is_not_rare_stays():
    assert not merges(counted(daily("skyirm", 100), daily("skyrim", 400)))


def test_a_word_that_the_site_uses_elsewhere_is_no_misspelling():
    assert not merges(counted(daily("zelta", 4), daily("zelda", 400), daily("zelta boots", 300)))


def test_a_name_with_a_busy_day_of_its_own_stays():
    assert not merges(counted(daily("zelda", 900, range(1, 60)), daily("zelta", 800, [50])))


def test_a_name_that_is_catching_on_stays():
    assert not merges(counted(daily("zelda", 20, range(1, 60)), daily("zelta", 80)))


@pytest.mark.parametrize(
    "rules",
    [
        Rules(keep=("Skyirm",)),
        Rules(curated=(Curated("skyirm"),)),
        Rules(blocks=(Block("skyirm"),)),
        Rules(blocks=(Block("skyrim"),)),
    ],
)
def test_rules_stop_a_misspelling_from_folding(rules):
    found = counted(daily("skyirm", 4), daily("skyrim", 400), rules=rules)
    assert texts(found) == ["skyrim", "skyirm"]


def test_keep_parts_variants():
    log = daily("nowhere", 40), daily("now here", 4), daily("Now Here", 1)
    assert texts(counted(*log, rules=Rules(keep=("now here",)))) == ["nowhere", "now here"]


def clicks(query, *items, days_ago=1):
    return [row for item in items for row in searched(query, 3, days_ago, clicked=item)]


def test_word_orders_merge_only_on_shared_clicks():
    found = counted(
        clicks("red shoes", "a", "b", "c") + clicks("shoes red", "a", "b"),
        clicks("milk chocolate", "bar") + clicks("chocolate milk", "drink"),
        clicks("tokyo to osaka", "timetable") + clicks("osaka to tokyo", "timetable"),
        searched("dog house", 50) + searched("house dog", 3),
    )
    assert merges(found) == {"shoes red": ("red shoes", "word order")}
    assert "shoes red" in keys(found, "red shoes")
    assert signal(found, "popularity", "counts")["red shoes"] == 15


def test_keep_stops_a_merge_of_word_orders():
    log = clicks("red shoes", "a", "b"), clicks("shoes red", "a", "b")
    assert not merges(counted(*log, rules=Rules(keep=("shoes red",))))


def test_every_text_one_edit_from_a_common_one_is_paired():
    chance = random.Random(3)
    common = ["".join(chance.choices("abcdefghijklmnop", k=9)) for _ in range(200)]
    rare = []
    for word in common:
        at = chance.randrange(8)
        head, first, second, tail = word[:at], word[at], word[at + 1], word[at + 2 :]
        middle = chance.choice([first, second, second + first, first + "z", "z" + first + second])
        rare.append(head + middle + tail)
    pairs = near_pairs(strings(common + rare), np.arange(200, 400), np.arange(200))
    assert set(zip(*pairs, strict=True)) == {(200 + n, n) for n in range(200)}
