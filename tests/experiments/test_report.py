import json

import pandas as pd
import pytest

import esqac
from esqac import EsqacError
from esqac.experiments import Event, Spool
from tests.made_logs import run

PLAN = '[[variant]]\nprofile = "default"\n[[variant]]\nprofile = "summer"\n'


@pytest.fixture
def plan(tmp_path):
    (tmp_path / "trial.toml").write_text(PLAN)
    return tmp_path / "trial.toml"


@pytest.fixture
def exposures():
    """Fifty users a variant, ten new ones a day, with four lists each."""
    users = pd.Series(range(100)).repeat(4).to_numpy()
    return pd.DataFrame(
        {
            "time": pd.Timestamp("2026-03-14") + pd.to_timedelta(users // 10, "D"),
            "unit": users,
            "variant": [("default", "summer")[user % 2] for user in users],
        }
    )


@pytest.fixture
def outcomes():
    """The control's users take one suggestion each, and the others two. Everyone buys once."""
    rows = [(user, 3, 6, None) for user in range(100)]
    rows += [(user, 1, 2, None) for user in range(1, 100, 2)]
    rows += [(user, None, None, 10.5) for user in range(100)]
    return pd.DataFrame(rows, columns=["unit", "rank", "keystrokes", "value"])


def assert_right(report):
    assert report.table.groupby("measure")["value"].agg(list).to_dict() == {
        "acceptance": [0.25, 0.5],
        "rank": [3, 2],
        "keystrokes": [6, 4],
        "value": [10.5, 10.5],
    }
    assert [row.result for row in report.rows[1::2]] == ["better", "better", "better", None]
    assert (report.verdict, report.winner, report.users) == ("winner", "summer", 100)


@pytest.mark.parametrize(
    "save",
    [
        lambda frame, path: frame.to_csv(path, index=False),
        lambda frame, path: frame.to_csv(path, sep=";", decimal=",", encoding="utf-16"),
        lambda frame, path: frame.to_csv(path, compression="gzip"),
        lambda frame, path: frame.rename(columns={"unit": "User ID"}).to_csv(path),
        lambda frame, path: frame.assign(area="x", source="y", hits=9, title="z").to_csv(path),
        lambda frame, path: frame.rename(columns={"unit": "user"}).assign(query="q").to_csv(path),
        lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
        lambda frame, path: frame.to_parquet(path),
    ],
)
def test_every_format_gives_the_same_figures(plan, exposures, outcomes, save):
    save(exposures, "shown")
    save(outcomes, "taken")
    assert_right(esqac.experiment_report(plan, exposures="shown", outcomes="taken"))


def test_one_log_with_a_kind_column(plan, exposures, outcomes):
    log = pd.concat([exposures.assign(kind="exposure"), outcomes.assign(kind="outcome")])
    assert_right(esqac.experiment_report(plan, exposures=log))


def test_one_row_for_each_search(plan, exposures):
    log = exposures.assign(rank=[2, None, None, None] * 100, keystrokes=[3, 7, 7, 7] * 100)
    report = esqac.experiment_report(plan, exposures=log)
    assert [row.value for row in report.rows[::2]] == [0.25, 2, 6, 0]


def test_spooled_events_join_an_application_s_own_purchases(plan, exposures, outcomes):
    spool = Spool("store")
    for row in exposures.itertuples():
        spool.append(Event("exposure", "trial", str(row.unit), row.variant))
    for row in outcomes[:150].itertuples():
        spool.append(
            Event("selection", "trial", str(row.unit), rank=row.rank, prefix_length=row.keystrokes)
        )
    spool.append(Event("exposure", "trial-2", "stranger", "default"))
    assert_right(esqac.experiment_report(plan, outcomes=outcomes[150:], store="store"))


def test_whoever_cannot_count_is_left_out_and_said_to_be(plan, exposures, outcomes):
    odd = pd.DataFrame(
        [("both", "default"), ("both", "summer"), ("anonymous", "summer"), ("gone", "summer")],
        columns=["unit", "variant"],
    )
    other = exposures.assign(experiment="other", variant="winter")
    robot = pd.DataFrame({"unit": ["crawler"] * 5000, "variant": "summer"})
    unseen = pd.DataFrame({"unit": ["unseen"], "value": [900]})
    Spool("store").append(Event("exposure", "trial", "gone"))
    esqac.forget("gone", store="store")
    report = esqac.experiment_report(
        plan, exposures=[exposures, odd, other, robot], outcomes=[outcomes, unseen], store="store"
    )
    assert_right(report)
    assert report.left_out == {
        "rows of other experiments": 400,
        "rows without a user": 1,
        "forgotten users": 1,
        "robots": 1,
        "users with outcomes but no exposure": 1,
        "users seen in several variants": 1,
    }


def test_a_lopsided_split_has_no_winner(plan, exposures, outcomes):
    extra = pd.DataFrame({"unit": range(100, 200), "variant": "default"})
    report = esqac.experiment_report(plan, exposures=[exposures, extra], outcomes=outcomes)
    assert (report.verdict, report.winner) == ("invalid", None)
    assert "MISMATCH" in report.lines()[0]


def test_a_tie_says_how_much_more_traffic_would_settle_it(plan, exposures):
    taken = pd.DataFrame({"unit": range(60), "rank": 1})
    report = esqac.experiment_report(plan, exposures=exposures, outcomes=taken)
    # 4 * variance * (1.96 + 0.84)^2 / (5% of 0.15)^2, where a user's rate has variance 0.015.
    assert report.verdict == "undecided"
    assert (report.more_users, report.more_days) == pytest.approx((8273, 745), rel=0.03)
    coarse = esqac.experiment_report(plan, exposures=exposures, outcomes=taken, lift=0.5)
    assert coarse.verdict == "no difference"


def test_few_or_no_events_decide_nothing(plan, exposures, outcomes):
    for rows in (0, 4, 40):
        report = esqac.experiment_report(plan, exposures=exposures[:rows], outcomes=outcomes)
        assert (report.verdict, report.users) == ("undecided", rows // 4)
        json.dumps(report.to_dict(), allow_nan=False)
    with pytest.raises(EsqacError, match="no events of trial"):
        esqac.experiment_report(plan)


def test_interleaving_gives_each_user_one_vote(plan, exposures):
    plan.write_text('method = "interleave"\n' + PLAN)
    picks = [(0, "a")] * 500 + [(user, "summer") for user in range(1, 41)]
    picks += [(50, "a"), (50, "b"), (51, None)]
    taken = pd.DataFrame(picks, columns=["unit", "team"]).assign(rank=1)
    report = esqac.experiment_report(plan, exposures=exposures[["unit"]], outcomes=taken)
    assert ([row.users for row in report.rows], report.winner) == ([1, 40], "summer")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("who,variant\n1,summer\n", r'shown.csv has no "unit" column \(found: who, variant\)'),
        ("unit,arm\n1,summer\n", 'line 2: variant is "", not default or summer'),
        ("unit,variant\n1,summer\n2,winter\n", 'line 3: variant is "winter"'),
        ("unit,variant,rank\n1,summer,0\n", 'line 2: rank is "0", not a whole number from 1'),
        ("unit,variant,value\n1,summer,lots\n", 'line 2: value is "lots"'),
    ],
)
def test_a_bad_log_is_refused_with_the_line(plan, tmp_path, text, cause):
    (tmp_path / "shown.csv").write_text(text)
    with pytest.raises(EsqacError, match=cause):
        esqac.experiment_report(plan, exposures="shown.csv")


def test_the_command(plan, exposures, outcomes):
    exposures.to_csv("shown.csv")
    outcomes.to_csv("taken.csv")
    command = ("experiment", "report", plan, "--exposures", "shown.csv", "--outcomes", "taken.csv")
    assert "Winner: summer, on acceptance." in run({}, *command).stdout
    assert json.loads(run({}, *command, "--json").stdout)["winner"] == "summer"
