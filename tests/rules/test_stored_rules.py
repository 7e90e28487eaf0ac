import json
import pickle
import subprocess
import sys
from datetime import date

import pytest

from esqac.errors import EsqacError
from esqac.rules import Block, Curated, Pin, Rules

FULL = Rules(
    blocks=(Block("a b"), Block(r"\d+x", "pattern")),
    pins=(
        Pin("", "sale"),
        Pin("と", "東京", "St. Louis", "food", date(2026, 1, 1), date(2026, 1, 2)),
    ),
    keep=("nfl 12",),
    curated=(Curated("東京", ("とうきょう",), 0.0, "Kanto"), Curated("tea")),
    readings={"日本": ("にほん", "にっぽん")},
    area_parents={"Shibuya": "Tokyo"},
    genre_parents={"tea": "drinks"},
    adult_terms=(),
)


@pytest.mark.parametrize("rules", [Rules(), FULL])
def test_rules_survive_json_and_pickle(rules):
    assert Rules.from_dict(json.loads(json.dumps(rules.to_dict()))) == rules
    assert not rules.blocked("zzz")
    assert pickle.loads(pickle.dumps(rules)) == rules


def test_a_newer_format_is_refused():
    with pytest.raises(EsqacError, match="Upgrade esqac"):
        Rules.from_dict({"format": 2})


def test_damaged_rules_are_refused():
    with pytest.raises(EsqacError, match="damaged"):
        Rules.from_dict({"format": 1, "blocks": [{"txt": "a"}]})


def test_a_pin_holds_on_both_its_end_days():
    pin = Pin("a", "apple", start="2026-01-02", end=date(2026, 1, 3))
    assert [pin.holds_on(date(2026, 1, day)) for day in (1, 2, 3, 4)] == [False, True, True, False]


@pytest.mark.parametrize(
    "wrong",
    [{"text": " "}, {"area": ""}, {"start": "soon"}, {"start": "2026-02-01", "end": "2026-01-01"}],
)
def test_a_bad_pin_is_refused(wrong):
    with pytest.raises(EsqacError):
        Pin(**{"prefix": "a", "text": "apple"} | wrong)


@pytest.mark.parametrize("parents", [{"a": "A"}, {"a": "b", "b": "c", "C": "a"}])
def test_a_cycle_of_parents_is_refused(parents):
    with pytest.raises(EsqacError, match="lies within itself"):
        Rules(genre_parents=parents)


def test_using_rules_loads_no_heavy_library():
    program = (
        "import sys, esqac.rules.files; from esqac.rules import *;"
        "rules = Rules((Block('a', 'word'),)); rules.blocked('a'); rules.unfit('a');"
        "print({'numpy', 'pyarrow', 'pandas', 'duckdb', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
