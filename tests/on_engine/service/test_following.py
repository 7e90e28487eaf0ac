"""The service while the cluster changes, slows down and goes away."""

import pytest

import esqac
from esqac.engine.connection import Engine
from esqac.engine.meta import Meta
from esqac.experiments import Spool
from esqac.index import shared
from esqac.rules import Block, Rules
from esqac.scoring.profile import Band, Profile
from esqac.service import breaker, lists, watch
from esqac.settings import Settings
from tests.made_logs import by_users, counts, raw
from tests.serving import PATIENCE, eventually, metric, serving, texts

DRINKS = {"gift wrap": 90, "gin": 60, "ginger": 30}
FLAT = Profile("flat", (Band(0, {"start": 7}),))


@pytest.fixture(autouse=True)
def _quick_readings_and_a_lasting_cache(monkeypatch):
    """So that a list changes because the service noticed, and never because it expired."""
    monkeypatch.setattr(watch, "POLL", 0.05)
    monkeypatch.setattr(lists, "SETTLING_LIFETIME", 10 * PATIENCE)
    monkeypatch.setattr(lists, "LIFETIME", 10 * PATIENCE)


@pytest.fixture(scope="module")
def drinks(module_where):
    """One index for the tests that need no build of their own. Each blocks a different word."""
    others = {"rum": 9, "rye": 8, "tea": 9, "tonic": 8, "wine": 9, "whisky": 8}
    esqac.build(counts(DRINKS | others), min_users=1, **module_where)
    return module_where


def status(service, path="/suggest?q=gi"):
    return service.get(path).status_code


def test_it_follows_builds_blocks_and_rollbacks(where):
    with serving(where, page=True) as service:
        assert "no suggestion index" in service.get("/suggest?q=gi").json()["error"]
        assert status(service, "/health") == 503

        esqac.build(counts(DRINKS, area="Kobe"), **where)
        eventually(lambda: status(service) == 200 == status(service, "/health"))
        assert texts(service, "gi") == list(DRINKS)
        assert service.get("/page/contexts").json()["areas"] == ["Kobe"]

        esqac.build(counts({"giraffe": 500}, time="2026-03-11", area="Nara"), **where)
        eventually(lambda: texts(service, "gi")[0] == "giraffe")
        assert service.get("/page/contexts").json()["areas"] == ["Kobe", "Nara"]

        esqac.block("gin", **where | {"store": "elsewhere"})
        eventually(lambda: "gin" not in texts(service, "gi"))
        assert status(service, "/page/history?q=gin") == 404

        esqac.rollback(**where)
        eventually(lambda: texts(service, "gi") == ["gift wrap", "ginger"])
        assert status(service, "/page/history?q=giraffe") == 404


def test_it_follows_a_profile_whose_templates_come_later(drinks, monkeypatch):
    monkeypatch.setattr(lists, "SETTLING", 10 * PATIENCE)
    monkeypatch.setattr(lists, "SETTLING_LIFETIME", 0.1)
    with serving(drinks) as service:
        before = service.get("/suggest?q=gi").json()
        assert status(service, "/suggest?q=gi&profile=flat") == 400
        esqac.push_profile(FLAT, **drinks)
        flat = service.get("/suggest?q=gi&profile=flat").json()
        assert flat != before
        esqac.promote_profile("flat", **drinks)
        eventually(lambda: service.get("/suggest?q=gi").json() == flat)


def test_a_block_holds_before_the_index_follows_it(drinks):
    engine = Engine.connect(Settings.resolve(**drinks))
    with serving(drinks) as service:
        assert texts(service, "r") == ["rum", "rye"]
        shared.change_rules(Meta(engine, drinks["index"]), lambda _: Rules(blocks=(Block("rum"),)))
        eventually(lambda: texts(service, "r") == ["rye"])
    assert "rum" in raw(drinks, "r")
    engine.close()


def test_a_block_made_while_cut_off_is_not_served(drinks, relay, monkeypatch):
    monkeypatch.setattr(lists, "TRUSTED", 0.5)
    with serving(drinks, url=relay.url) as service:
        assert texts(service, "t") == ["tea", "tonic"]
        relay.fault = lambda path: "drop"
        esqac.block("tea", **drinks | {"store": "elsewhere"})
        eventually(lambda: status(service, "/suggest?q=t") == 503)
        assert service.get("/suggest?q=t").headers["retry-after"] == "1"
        assert (status(service, "/health"), metric(service, "engine_up")) == (503, 0)

        relay.fault = lambda path: None
        eventually(lambda: status(service) == 200)
        assert texts(service, "t") == ["tonic"]


def test_stale_lists_never_hold_a_block_that_was_seen(drinks, relay):
    with serving(drinks, url=relay.url, stale=10 * PATIENCE) as service:
        assert texts(service, "wi") == ["wine"]
        esqac.block("wine", **drinks | {"store": "elsewhere"})
        readings = len(relay.seen)
        eventually(lambda: len(relay.seen) > readings + 6)
        assert texts(service, "w") == ["whisky", "gift wrap"]

        relay.fault = lambda path: "drop"
        eventually(lambda: status(service, "/health") == 503)
        assert texts(service, "w") == ["whisky", "gift wrap"]
        assert status(service, "/suggest?q=wi") == 503


@pytest.mark.parametrize("fault", ["hold", 429, 500])
def test_failing_lookups_open_the_breaker_and_the_cache_answers(drinks, relay, monkeypatch, fault):
    monkeypatch.setattr(lists, "SETTLING_LIFETIME", 0)
    monkeypatch.setattr(lists, "LIFETIME", 0)
    monkeypatch.setattr(lists, "TRUSTED", PATIENCE)
    with serving(drinks, url=relay.url, timeout=0.3) as service:
        eventually(lambda: status(service, "/health") == 200 == status(service))
        with monkeypatch.context() as patch:
            patch.setattr(breaker, "PAUSE", 1)
            relay.fault = lambda path: fault if "template" in path else None
            assert {status(service, "/suggest?q=g") for _ in range(breaker.FAILURES)} == {503}
            failures = metric(service, "engine_failures_total")
            assert {status(service, f"/suggest?q=g{number}") for number in range(20)} == {503}
            assert metric(service, "engine_failures_total") < failures + 10
            assert texts(service, "gi") == list(DRINKS)
            assert metric(service, 'lists_total{source="expired"}') >= 1
        relay.fault = lambda path: None
        eventually(lambda: status(service, "/suggest?q=g") == 200)
        assert metric(service, "breaker_open") == 0


def test_it_starts_while_the_engine_hangs(drinks, relay):
    relay.fault = lambda path: "hold"
    with serving(drinks, url=relay.url, timeout=0.3) as service:
        assert "slow, failing or down" in service.get("/suggest?q=gi").json()["error"]
        assert relay.lookups == 0
        relay.release.set()
        eventually(lambda: status(service) == 200)


def test_nothing_is_cached_while_the_rules_cannot_be_read(drinks, relay):
    relay.fault = lambda path: 403 if "-meta/" in path else None
    with serving(drinks, url=relay.url) as service:
        assert texts(service, "gi") == texts(service, "gi") == list(DRINKS)
        assert relay.lookups == 2
        assert "credentials" in service.get("/health").json()["error"]


def test_a_split_experiment_from_assignment_to_forgetting(where):
    esqac.build(by_users({"gin": range(5), "ginger": range(3, 7)}), **where)
    esqac.push_profile(FLAT, **where)
    event = {"kind": "exposure", "experiment": "trial", "unit": "ann"}
    with serving(where) as service:

        def ask(**given):
            return service.get("/suggest", params={"q": "gi"} | given).json()

        assert service.post("/events", json=event).status_code == 409
        trial = esqac.start_experiment("trial", ["default", "flat"], **where)
        eventually(lambda: "experiment" in ask(user="ann"))
        variants = {user: trial.assign(user).name for user in map(str, range(12))}
        assert set(variants.values()) == {"default", "flat"}
        for user, variant in variants.items():
            assert ask(user=user) == ask(profile=variant) | {
                "experiment": "trial",
                "variant": variant,
            }
        for outside in ({}, {"user": "anonymous"}, {"user": "ann", "profile": "flat"}):
            assert list(ask(**outside)) == ["suggestions"]

        for body, refusal in (
            ("{", 400),
            ("[]", 400),
            ('{"kind": "search", "experiment": "trial", "unit": "ann"}', 400),
            ('[{"kind": "exposure", "experiment": "trial", "unit": "ann"}, 1]', 400),
            ("[" * 5000, 400),
            (" " * 70_000, 413),
        ):
            assert service.post("/events", content=body).status_code == refusal
        spool = Spool(where["store"])
        assert not spool.files()

        revision = spool.store.revision
        taken = event | {"kind": "selection", "rank": 2, "variant": "made-up"}
        assert service.post("/events", json=[event, taken]).json() == {"accepted": 2}
        kept = spool.files()[0].read_text()
        assert kept.count(f'"variant":"{trial.assign("ann").name}"') == 2
        assert "ann" not in kept
        assert spool.store.revision == revision

        esqac.forget("ann", **where)
        assert service.post("/events", json=event).json() == {"accepted": 1}
        assert not any(file.read_text().strip() for file in spool.files())

        esqac.stop_experiment(**where)
        eventually(lambda: "experiment" not in ask(user="ann"))


def test_interleaving_names_each_suggestions_team(where, tmp_path):
    esqac.build(counts({"gin": 90, "gift wrap": 60, "dry gin": 30, "pink gin": 20}), **where)
    esqac.push_profile(Profile("later", (Band(0, {"word": 99}),)), **where)
    esqac.start_experiment("blend", ["default", "later"], method="interleave", **where)
    with serving(where, store=tmp_path / "none") as service:
        orders = set()
        for user in range(12):
            found = service.get(f"/suggest?q=gi&user={user}").json()
            assert found == service.get(f"/suggest?q=gi&user={user}").json()
            teams = {one["text"]: one["team"] for one in found["suggestions"]}
            assert teams == {"gin": "a", "gift wrap": "a", "dry gin": "b", "pink gin": "b"}
            orders.add(tuple(teams))
        assert len(orders) > 1

        event = {"kind": "exposure", "experiment": "blend", "unit": "ann"}
        assert "cannot keep events" in service.post("/events", json=event).json()["error"]
    assert not (tmp_path / "none").exists()
