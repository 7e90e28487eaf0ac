import pytest

from esqac.rules import Block, Curated, Rules
from tests.counted_logs import ago, counted, daily, held, searched, signal, texts


def typed(query, user, pause=0.3, start=0):
    states = [query[:end] for end in range(1, len(query) + 1)] if isinstance(query, str) else query
    return [
        {"time": ago(1, start + pause * at), "query": state, "user": user}
        for at, state in enumerate(states)
    ]


def test_unfit_text_is_held_however_many_searched_it():
    found = counted(daily("ann@example.com", 900), daily("lamp", 3))
    assert held(found) == {"ann@example.com": "email address"}


def test_recent_searches_decide_whether_a_query_finds_nothing():
    old, new = range(15, 60), range(1, 15)
    found = counted(
        daily("sold out", 5, old, hits=9) + daily("sold out", 5, new, hits=0),
        daily("in stock", 5, old, hits=0) + daily("in stock", 5, new, hits=9),
        daily("glitch", 5, [40], hits=9) + daily("glitch", 1, hits=0),
        daily("unknown", 5),
    )
    assert held(found) == {"sold out": "no results"}


@pytest.mark.parametrize("pause", [0, 0.3, 2])
def test_keystrokes_are_not_queries(pause):
    found = counted(
        *(typed("red carpet", f"a{n}", pause) for n in range(100)),
        *(typed("red car", f"b{n}", pause) for n in range(8)),
        *(typed("red carp", f"gave up {n}", pause) for n in range(3)),
    )
    assert signal(found, "popularity", "counts") == {"red carpet": 100, "red car": 8}
    assert set(held(found).values()) == {"half-typed"}


def test_keystrokes_through_an_input_method_or_a_backspace():
    japanese = ["t", "と", "とう", "とうk", "とうky", "とうきょ", "とうきょう", "東京"]
    mended = ["l", "la", "lan", "la", "lam", "lamp"]
    log = (typed(states, f"{states[0]}{n}") for states in (japanese, mended) for n in range(5))
    assert sorted(texts(counted(*log))) == ["lamp", "東京"]


@pytest.mark.parametrize("pause", [0, 1, 20])
def test_refining_a_search_is_not_typing(pause):
    log = (typed(["car", "car seat", "car seat cover"], f"u{n}", pause) for n in range(3))
    assert not held(counted(*log))


def test_keystrokes_in_a_log_without_users():
    ladder = (daily("carpet"[:end], 520 - 3 * end) for end in range(2, 7))
    assert texts(counted(*ladder)) == ["carpet"]


def test_words_and_numbers_that_begin_others_stay():
    queries = ["car", "card", "cards", "item 1", "item 10", "item 100", "item 1000"]
    queries += ["pius x", "pius xi", "pius xii", "pius xiii", "pius"]
    assert not held(counted(*(daily(query, 5) for query in queries), daily("carpet", 500)))


def test_bots_lift_nothing_over_the_floor():
    bots = [
        {"time": ago(1, 30 * n), "query": "buy pills", "user": f"bot {n % 5}"} for n in range(600)
    ]
    found = counted(bots, searched("lamp", 3))
    assert held(found) == {"buy pills": "repeated by a client or bot"}


def test_crawlers_lift_nothing_over_the_floor():
    crawl = [
        {"time": ago(1, 40 * n - 40_000), "query": f"page {n}", "user": f"crawler {user}"}
        for n in range(1000)
        for user in range(3)
    ]
    assert texts(counted(crawl, searched("lamp", 30))) == ["lamp"]


def test_prompted_searches_count_for_less():
    found = counted(
        *(searched(source, 8, source=source) for source in ("typed", "suggestion", "link"))
    )
    assert signal(found, "popularity", "counts") == {"typed": 8, "suggestion": 2, "link": 2}


def test_curated_texts_are_exempt_and_shown_as_written():
    rules = Rules(curated=(Curated("Tea Pot"), Curated("help@example.com"), Curated("rug")))
    found = counted(daily("teapot", 50, hits=0), daily("rug", 1), rules=rules)
    assert sorted(texts(found)) == ["Tea Pot", "help@example.com", "rug"]


def test_endings_pool_users_over_queries_that_may_be_shown():
    found = counted(
        *(searched(f"{colour} wool sweater", 1) for colour in ("red", "blue", "green")),
        *(searched(f"{colour} secret", ["a"]) for colour in ("red", "blue", "green")),
        searched("ann@example.com password", 9),
        searched("banned hat", 9),
        rules=Rules(blocks=(Block("banned hat"),)),
    )
    assert found.endings.to_pylist() == [
        {"text": "sweater", "searches": 3},
        {"text": "wool sweater", "searches": 3},
    ]
