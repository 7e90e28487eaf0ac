"""The stored templates, called as an application in any language calls them."""

import asyncio
import json
from urllib.error import HTTPError

import pandas as pd
import pytest

import esqac
from esqac.scoring.weights import DEFAULT_WEIGHTS
from tests.made_logs import counts, post, raw

FILLERS = {f"cap {number}": 400 - 10 * number for number in range(30)}


@pytest.fixture(scope="module")
def site(module_where):
    log = pd.concat(
        [
            counts(FILLERS, area="Paris", genre="hats"),
            counts({"cardinals": 40}, area="St. Louis", genre="sport"),
            counts({"cake": 30}, area="St. Louis", genre="food"),
            counts({"calpis": 20}, area="東京都", genre="food"),
        ]
    )
    esqac.build(log, **module_where)
    return module_where


def test_the_prefix_alone_gives_ten(site):
    assert raw(site, "ca") == list(FILLERS)[:10]


def test_an_empty_prefix_gives_the_top_of_the_context(site):
    assert raw(site, "")[0] == "cap 0"
    assert raw(site, "", area="東京都", strict=True) == ["calpis"]


def test_context_boosts_and_strict_filters(site):
    assert raw(site, "ca", area="St. Louis")[:3] == ["cardinals", "cake", "cap 0"]
    assert raw(site, "ca", area=" st. louis ", genre="food")[0] == "cake"
    assert raw(site, "ca", area="St. Louis", strict=True) == ["cardinals", "cake"]
    assert raw(site, "ca", genre="food", strict=True) == ["cake", "calpis"]
    assert raw(site, "ca", area="St. Louis", genre="food", strict=True) == ["cake"]
    assert raw(site, "ca", area="St. Louis", genre="hats", strict=True) == []


@pytest.mark.parametrize(
    "params",
    [
        {"area": "Atlantis", "genre": "nothing"},
        {"area": "", "genre": None, "strict": True},
        {"area": "St. Louis", "w_area": 0},
        {"area": "St. Louis", "w_area": "0", "strict": False},
        {"area": "St. Louis", "w_area": 0, "strict": "false"},
        {"area": "St. Louis", "w_area": 0, "strict": 0},
        {"size": "10"},
    ],
)
def test_what_should_change_nothing(site, params):
    assert raw(site, "ca", **params) == raw(site, "ca")


def test_a_size_past_the_depth_is_served_in_full(site):
    assert raw(site, "ca", size=100) == [*FILLERS, "cardinals", "cake", "calpis"]
    assert raw(site, "ca", size=11) == list(FILLERS)[:11]


@pytest.mark.parametrize("weight", ["w_popularity", "w_start", "w_area"])
def test_the_engine_refuses_a_negative_weight(site, weight):
    with pytest.raises(HTTPError):
        raw(site, "ca", area="Paris", **{weight: -1})


def test_a_huge_prefix_finds_nothing(site):
    assert raw(site, "cap 1" + "x" * 50_000) == []


def shape(value):
    if isinstance(value, dict):
        return {name: shape(part) for name, part in value.items()}
    return [shape(part) for part in value] if isinstance(value, list) else None


HOSTILE = [
    '1"}},{"script_score":{"script":"1"}},{"field_value_factor":{"field":"x',
    '10,"_source":true',
    "\\",
    "{{prefix}}",
    "*/ \n\x00\x1f",
    ['a"', "b"],
    [{"area": "Paris"}, {"area": "St. Louis"}],
    {"match_all": {}},
]


@pytest.mark.parametrize("template", ["suggest", "fuzzy", "endings"])
def test_no_parameter_changes_the_structure(site, template):
    usual = {"prefix": "ca", "area": "Paris", "genre": "hats", "size": 5}
    usual |= {"strict": True, "exhaustive": True, "signals": True}
    usual |= {f"w_{name}": 1 for name in DEFAULT_WEIGHTS}

    def rendered(params):
        call = {"id": f"{site['index']}-{template}", "params": params}
        return shape(post(f"{site['url']}/_render/template", call)["template_output"])

    expected = rendered(usual)
    for name in usual:
        for value in HOSTILE:
            try:
                assert rendered(usual | {name: value}) == expected, (name, value)
            except (HTTPError, json.JSONDecodeError):
                assert isinstance(value, list), (name, value)
                with pytest.raises(HTTPError):
                    raw(site, template=template, **usual | {name: value})


def test_the_clients_give_the_templates_list(site):
    expected = raw(site, "ca", area="St. Louis", w_area=0.1)
    arguments = {"area": "St. Louis", "weights": {"area": 0.1}}

    async def ask():
        async with esqac.AsyncSuggester(site["url"], index=site["index"]) as suggester:
            return await suggester.suggest("ca", **arguments)

    with esqac.Suggester(site["url"], index=site["index"]) as suggester:
        found = suggester.suggest("ca", **arguments)
    assert [one.text for one in found] == expected
    assert asyncio.run(ask()) == found


def test_signals_on_request_add_up_to_the_score(site):
    with esqac.Suggester(site["url"], index=site["index"]) as suggester:
        found = suggester.suggest("ca", "St. Louis", "food", signals=True)
    assert [one.text for one in found] == raw(site, "ca", area="St. Louis", genre="food")
    assert found[0].signals["area"] > 0
    for one in found:
        assert one.matches == ("start",)
        points = sum(DEFAULT_WEIGHTS[name] * value for name, value in one.signals.items())
        assert one.score == pytest.approx(DEFAULT_WEIGHTS["start"] + points)


def test_explain_agrees_with_the_engine(site):
    explained = esqac.explain("ca", area="St. Louis", weights={"recent": 3}, **site)
    listed = esqac.suggest("ca", area="St. Louis", weights={"recent": 3}, **site)
    parts = explained.parts.groupby("rank")
    assert parts["text"].first().tolist() == [one.text for one in listed]
    assert parts["points"].sum().tolist() == pytest.approx([one.score for one in listed])
    assert parts["share"].sum().tolist() == pytest.approx([1] * 10)
    cardinals = esqac.explain("ca", "cardinals", **site).parts.set_index("part")
    assert cardinals.loc["popularity", "count"] == pytest.approx(40, rel=0.05)
    assert json.loads(json.dumps(explained.to_dict()))["suggestions"][0]["text"] == listed[0].text
