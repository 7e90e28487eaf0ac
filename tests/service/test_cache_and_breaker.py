from esqac.service.breaker import FAILURES, PAUSE, Breaker
from esqac.service.cache import Answer, Cache


def test_the_cache_drops_what_was_used_longest_ago():
    cache, answer = Cache(300), Answer([], b"", 0, 100)
    for key in "abcc":
        cache.put(key, answer)
    cache.get("a")
    cache.put("d", answer)
    assert [key for key in "abcd" if cache.get(key)] == ["a", "c", "d"]
    assert cache.size == 300


def test_an_answer_over_the_budget_is_not_kept():
    cache = Cache(50)
    cache.put("a", Answer([], b"", 0, 100))
    assert (len(cache), cache.size) == (0, 0)


def test_scattered_failures_leave_the_breaker_closed():
    breaker = Breaker()
    for _ in range(3):
        for _ in range(FAILURES - 1):
            breaker.failed(0)
        assert breaker.allows(0)
        breaker.succeeded()


def test_an_open_breaker_lets_one_trial_through_after_each_pause():
    breaker = Breaker()
    for _ in range(FAILURES):
        breaker.failed(0)
    times = (0, PAUSE, PAUSE, 2 * PAUSE)
    assert [breaker.allows(now) for now in times] == [False, True, False, True]
    breaker.succeeded()
    assert breaker.allows(2 * PAUSE)
