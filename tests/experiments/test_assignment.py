import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from esqac import EsqacError
from esqac.experiments import Experiment, bucket, interleave
from esqac.experiments.plan import read_plan
from esqac.scoring.profile import Profile
from tests.experiments.simulated_users import experiment

PAGE = (Path(__file__).parents[2] / "docs/experiments.md").read_text(encoding="utf-8")
VECTORS = re.findall(r"^\| `(.+)` \| `(.+)` \| `[0-9a-f]{8}` \| (\d+) \| `(\w+)` \|$", PAGE, re.M)


def items(letters):
    return [SimpleNamespace(text=letter) for letter in letters]


def test_the_documented_vectors_hold():
    assert len(VECTORS) >= 5
    for name, unit, number, variant in VECTORS:
        assert bucket(name, unit) == int(number)
        assert experiment("default=70", "summer", name=name).assign(unit).name == variant


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_the_documented_javascript_agrees():
    trial = experiment("a=12.5", "b=0.5", "c", name="summer-test")
    units = [unit for _, unit, *_ in VECTORS] + [f"ü{n}" for n in range(2000)]
    program = re.search(r"```js\n(.*?)```", PAGE, re.S)[1] + (
        f"const experiment = {json.dumps(trial.to_dict())};\n"
        f"for (const unit of {json.dumps(units)})\n"
        "  console.log(bucket(experiment.name, unit), assign(experiment, unit).profile);"
    )
    ran = subprocess.run(
        ["node", "--input-type=module"], input=program, text=True, capture_output=True, check=True
    )
    assert ran.stdout.splitlines() == [
        f"{bucket(trial.name, unit)} {trial.assign(unit).profile}" for unit in units
    ]


def test_users_fall_in_by_share_and_afresh_in_each_experiment():
    first, second = experiment("a=80", "b", name="one"), experiment("a", "b", name="two")
    pairs = Counter(first.assign(str(n)).name + second.assign(str(n)).name for n in range(20_000))
    assert pairs == pytest.approx({"aa": 8000, "ab": 8000, "ba": 2000, "bb": 2000}, rel=0.06)
    assert Experiment.from_dict(json.loads(json.dumps(first.to_dict()))) == first


@pytest.mark.parametrize(
    ("variants", "buckets"),
    [
        (("a", "b", "c"), [3333, 3334, 3333]),
        (("a=33", "b=33", "c=33"), [3333, 3334, 3333]),
        (("a=0.9", "b=0.1"), [9000, 1000]),
        (("a", "b=1"), [9900, 100]),
        (("a", "b=0.5%"), [9950, 50]),
    ],
)
def test_shares(variants, buckets):
    assert [one.buckets for one in experiment(*variants).variants] == buckets


def test_one_profile_can_meet_itself():
    names = [one.name for one in experiment("default", "default", "again:default").variants]
    assert names == ["default", "default-2", "again"]


@pytest.mark.parametrize(
    ("variants", "options", "cause"),
    [
        (("a=10", "b=10"), {}, "add up to 20%"),
        (("a=100", "b"), {}, "add up to 100%"),
        (("a=-5", "b"), {}, "above 0"),
        (("a=nan", "b"), {}, "above 0"),
        (("a=0.0001%", "b"), {}, "too small"),
        (("a",), {}, "2 to 10 variants"),
        (("x:a", "x:b"), {}, "name of its own"),
        (("a", "b"), {"name": "../up"}, "cannot be the name"),
        (("a", "b"), {"measure": "luck"}, "Unknown measure"),
        (("a", "b", "c"), {"method": "interleave"}, "exactly two"),
        (("a", "b"), {"method": "interleave", "measure": "value"}, "not value"),
    ],
)
def test_a_wrong_plan_is_refused(variants, options, cause):
    with pytest.raises(EsqacError, match=cause):
        experiment(*variants, **options)


def test_the_documented_file_is_read(tmp_path):
    path = tmp_path / "summer-test.toml"
    path.write_text(re.search(r"```toml\n(.*?)```", PAGE, re.S)[1])
    assert read_plan(path).experiment(Profile) == experiment(
        "control:default=90", "summer", name="summer-test", measure="keystrokes"
    )
    path.write_text(path.read_text().replace("share", "traffic"))
    with pytest.raises(EsqacError, match=r"summer-test\.toml: Unknown key 'traffic'"):
        read_plan(path)


def test_teams_pick_their_best_by_turns():
    drafts = {
        " ".join(
            item.text + (team or "")
            for item, team in interleave(items("12345"), items("13625"), str(seed), 5)
        )
        for seed in range(50)
    }
    assert drafts == {"1 2a 3b 4a 6b", "1 2a 3b 6b 4a", "1 3b 2a 4a 6b", "1 3b 2a 6b 4a"}


def test_no_position_favours_a_team():
    seats = Counter(
        (place, team)
        for seed in range(4000)
        for place, (_, team) in enumerate(interleave(items("1234"), items("4321"), str(seed), 3))
    )
    assert list(seats.values()) == pytest.approx([2000] * 6, rel=0.06)


def test_equal_or_empty_lists_credit_nobody():
    for other in ("123", "", "1"):
        blend = interleave(items("123"), items(other), "seed", 10)
        assert [(item.text, team) for item, team in blend] == [(text, None) for text in "123"]


def test_serving_loads_no_heavy_library(tmp_path):
    from esqac.experiments import Event, Spool

    spool = Spool(tmp_path / "store")
    spool.append(Event("exposure", "trial", "ann"))
    spool.store.forget(["ann"])
    spool.purge()
    program = (
        "import sys, esqac.scoring.profile_file; from esqac.experiments import *;"
        "assert not Spool(sys.argv[1]).append(Event('exposure', 'trial', 'ann'));"
        "print({'numpy', 'pandas', 'pyarrow', 'duckdb', 'scipy'} & set(sys.modules))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program, spool.store.path], text=True)
    assert loaded.strip() == "set()"
