"""The scheduled job: when it publishes, when it does nothing, and when it refuses."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pytest

import esqac
from esqac import EsqacError
from esqac.index import builds
from esqac.jobs.refresh import RefusedError
from esqac.jobs.site import opened
from tests.gateway import gateway
from tests.made_logs import counts, raw, run
from tests.operating import assert_tidy, fresh, live_name, served, stored_searches
from tests.traffic import THINGS, day, days, searches

NEW = ["new arrivals", *THINGS]


def outcome(where, *logs, **options):
    return esqac.refresh(*logs, **where, **options).outcome


def test_it_follows_the_remembered_logs_to_the_index_of_a_fresh_build(where, monkeypatch):
    Path("logs").mkdir()
    days(8).to_csv("logs/past.csv", index=False)
    searches(8, until=9).to_csv("today.csv", index=False)
    esqac.build("logs/*.csv", "today.csv", min_users=4, **where)
    home = Path.cwd()
    monkeypatch.chdir("/")

    before = live_name(where)
    idle = run(where, "refresh")
    assert (idle.exit_code, idle.stdout, live_name(where)) == (0, "", before)
    assert "Nothing has changed" in idle.stderr

    searches(8).to_csv(home / "today.csv", index=False)
    grown = esqac.refresh(**where)
    assert (grown.outcome, grown.ingested.logs_unchanged) == ("published", 1)

    (home / "today.csv").rename(home / "logs/8.csv")
    assert outcome(where) == "unchanged"
    (home / "today.csv").touch()
    searches(9, queries=NEW).to_csv(home / "logs/9.csv", index=False)
    assert outcome(where) == "published"
    assert served(where) == fresh(where, home / "logs", min_users=4)
    assert stored_searches(where) == 6000
    assert_tidy(where)

    assert outcome(where, home / "logs/9.csv", reset_logs=True) == "unchanged"
    assert esqac.status(**where)["store"]["logs"] == [str(home / "logs/9.csv")]


def test_what_shapes_the_index_is_followed(where, tmp_path, monkeypatch):
    assert outcome(where, days(3), as_of=day(2)) == "published"
    assert outcome(where, as_of=day(2)) == "unchanged"
    assert [outcome(where), outcome(where)] == ["published", "unchanged"]
    assert [outcome(where, depth=12), outcome(where)] == ["published", "unchanged"]

    elsewhere = where | {"store": tmp_path / "absent"}
    esqac.block("red tent", **elsewhere)
    assert not esqac.status(**where)["ok"]
    assert [outcome(where), outcome(where)] == ["repaired", "unchanged"]
    esqac.keep("red tents", **elsewhere)
    assert outcome(where) == "published"

    with opened(where) as site:
        site.meta.engine.delete(f"/_scripts/{site.index}-suggest")
    assert "template" in esqac.status(**where)["problems"][0]
    assert outcome(where) == "unchanged"
    assert esqac.status(**where)["ok"]
    monkeypatch.setattr("esqac.jobs.origins.version", lambda _: "99")
    assert outcome(where) == "published"


def test_a_cut_log_is_refused_until_it_is_whole(where):
    esqac.build(days(8), **where)
    before = live_name(where)
    searches(8).iloc[::20].to_csv("8.csv", index=False)
    for arguments in (["8.csv"], []):
        refused = run(where, "refresh", *arguments)
        assert (refused.exit_code, live_name(where)) == (1, before)
        assert "2021-03-09 looks cut short" in refused.stderr
    unwell = run(where, "status")
    assert unwell.exit_code == 3
    assert "looks cut short" in unwell.stdout

    searches(8).to_csv("8.csv", index=False)
    assert run(where, "refresh").exit_code == run(where, "status").exit_code == 0
    assert stored_searches(where) == 5400

    assert outcome(where, searches(9, 20), force=True) == "published"
    assert outcome(where, depth=11) == "published"


def test_a_shrinking_index_is_refused_unless_forced_or_blocked(where):
    queries = dict.fromkeys(THINGS[:10], 50)
    esqac.build(counts(queries), **where)
    fewer = counts(dict.fromkeys(THINGS[:7], 70))
    with pytest.raises(RefusedError, match="shrink by 30%, from 10 suggestions to 7"):
        esqac.refresh(fewer, replace=True, **where)
    assert len(raw(where, "")) == 10
    assert outcome(where, force=True) == "published"
    esqac.block(*THINGS[:4], **where | {"store": "absent"})
    assert outcome(where, counts(dict.fromkeys(THINGS[:7], 70), time="2026-03-11")) == "published"


def test_a_store_that_lags_behind_the_index_is_refused(where):
    esqac.build(days(4), min_users=5, **where)
    other = where | {"store": "other"}
    with pytest.raises(RefusedError, match="newest searches are missing"):
        esqac.refresh(days(3), **other)
    assert esqac.refresh(days(5), **other).built.min_users == 5


def test_smoke_queries_run_before_the_swap_and_are_remembered(where):
    esqac.refresh(days(2), smoke=["ka", "red=Red Tent"], **where)
    with pytest.raises(RefusedError, match="'zebra' gives no suggestion"):
        esqac.refresh(smoke="zebra", **where)
    before = live_name(where)
    without = pd.concat([searches(number, queries=THINGS[1:]) for number in range(2)])
    with pytest.raises(RefusedError, match="'red' does not give 'Red Tent'"):
        esqac.refresh(without, replace=True, **where)
    assert live_name(where) == before
    assert_tidy(where)
    assert run(where, "refresh", "--smoke", "").exit_code == 0
    assert "red tent" not in raw(where, "red")


def test_an_index_that_cannot_find_its_own_suggestions_is_refused(where):
    def garbled(call):
        is_bulk = "/_bulk" in call.path
        return call.forward(call.body.replace(b'"text":"', b'"text":"?') if is_bulk else None)

    esqac.build(days(2), **where)
    with (
        gateway(where["url"], garbled) as through,
        pytest.raises(RefusedError, match="as it should"),
    ):
        esqac.refresh(searches(2), **where | {"url": through.url})


def test_a_dry_run_changes_nothing(where):
    def state():
        files = {p: p.read_bytes() for p in Path(where["store"]).rglob("*") if p.is_file()}
        return files, live_name(where)

    esqac.build(days(2), **where)
    before = state()
    changed = [searches(number, queries=NEW[:-1]) for number in range(2)]
    pd.concat(changed).to_csv("new.csv", index=False)
    with gateway(where["url"]) as through:
        aim = where | {"url": through.url}
        shown = run(aim, "refresh", ".", "--replace", "--dry-run")
        refused = run(aim, "refresh", "--dry-run", "--min-users", "30", "--smoke", "zz", "--json")
    assert all(call.method == "GET" or "/_search" in call.path for call in through.calls)
    assert (shown.exit_code, shown.stdout) == (0, f"+ new arrivals\n- {THINGS[-1]}\n")
    assert json.loads(refused.stdout)["outcome"] == "refused"
    assert "shrink" in refused.stderr
    assert "'zz'" in refused.stderr
    assert state() == before

    unbuilt = where | {"store": "absent", "index": f"{where['index']}.unbuilt"}
    assert len(esqac.refresh("new.csv", dry_run=True, **unbuilt).entering) == len(THINGS)
    assert not Path("absent").exists()


def test_a_rollback_holds_until_the_log_moves_on(where):
    esqac.build(days(3), **where)
    esqac.refresh(searches(3, until=12, queries=NEW), **where)
    esqac.rollback(**where | {"store": "absent"})
    assert not Path("absent").exists()
    assert outcome(where) == outcome(where, searches(3, queries=NEW)) == "held"
    assert raw(where, "new") == []
    assert esqac.status(**where)["freshness"]["rolled_back"]
    assert outcome(where, searches(4)) == "published"
    assert not esqac.status(**where)["freshness"]["rolled_back"]


def test_a_rollback_brings_back_the_earlier_settings(where):
    esqac.build(days(2), min_users=5, **where)
    esqac.build(min_users=1, **where)
    esqac.rollback(**where | {"store": "absent"})
    assert outcome(where) == "unchanged"
    assert esqac.refresh(searches(2), **where).built.min_users == 5


def test_retention_is_remembered_and_is_no_change(where):
    log = pd.concat([searches(-500), days(4)])
    pruned = esqac.refresh(log, keep_raw_days=2, keep_days=420, **where).pruned
    assert (pruned.days_thinned, pruned.days_deleted) == (2, 1)
    assert outcome(where) == "unchanged"
    assert esqac.refresh(searches(4), **where).pruned.days_thinned == 1
    assert served(where) == fresh(where, days(5))
    with pytest.raises(EsqacError, match="year-ago"):
        esqac.refresh(searches(5), keep_days=30, **where)
    assert stored_searches(where) == 3000


def test_a_build_with_someone_elses_alias_is_not_deleted(where, monkeypatch):
    monkeypatch.setattr(builds, "KEPT", 1)
    first = esqac.build(days(1), **where).build.name
    with opened(where) as site:
        site.meta.engine.request("PUT", f"/{first}/_alias/{site.index}.theirs")
        esqac.refresh(searches(1), **where)
        assert first in builds.made(site.meta)


def test_status_judges_age_only_when_asked(where):
    esqac.build(days(2), **where)
    found = json.loads(run(where, "status", "--json").stdout)
    assert (found["ok"], found["freshness"]["through"]) == (True, "2021-03-03T00:00:00+00:00")
    assert (found["store"]["rows"], found["live"]["suggestions"]) == (1200, len(THINGS))
    assert found["cluster"]["bytes"] > 0
    stale = run(where, "status", "--max-age", "36h", "--json")
    assert (stale.exit_code, json.loads(stale.stdout)["ok"]) == (3, False)
    assert "Write it as" in run(where, "status", "--max-age", "soon").stderr

    Path("bad.csv").write_text("this,that\n1,2\n")
    assert run(where, "refresh", "bad.csv").exit_code == 1
    assert "failed" in esqac.status(**where)["problems"][0]
    today = counts({"tent": 9}, time=datetime.now(UTC).date().isoformat())
    esqac.build(today, **where | {"store": "other"})
    assert run(where, "status", "--max-age", "2d").exit_code == 0
