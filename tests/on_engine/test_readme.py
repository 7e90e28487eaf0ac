"""The README's examples and the demo, run as written."""

import os
import re
import subprocess
import sys
from pathlib import Path

from esqac import sample
from tests.made_logs import counts, raw, run

README = (Path(__file__).parents[2] / "README.md").read_text("utf-8")


def test_the_demo_shows_each_effect_and_leaves_the_real_index_alone(where):
    counts({"real": 9}).to_csv("real.csv", index=False)
    assert run(where, "build", "real.csv").exit_code == 0
    shown = run(where, "demo").stdout
    assert "generated log" in shown
    for effect in (sample.BURST, sample.SEASON):
        assert re.search(rf"^  (?!{effect.query}).+  {effect.query}$", shown, re.MULTILINE)
    assert all(favourite in shown for favourite in sample.AREA.favourites)
    assert raw(where, "") == ["real"]


def test_the_examples_run(where):
    log = sample.shop_log().rename(columns={"area": "Prefecture"})
    log.tail(20_000).to_csv("searches.csv", index=False)
    _, commands, curl = re.findall(r"```sh\n(.*?)```", README, re.DOTALL)
    (python,) = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    curl = curl.replace("/esqac/", f"/{where['index']}/").replace('"esqac-', f'"{where["index"]}-')
    settings = {f"ESQAC_{name.upper()}": str(value) for name, value in where.items()}
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def printed(*command):
        return subprocess.check_output(command, env=os.environ | settings | path, text=True)

    assert "hair dryer" in printed("sh", "-ec", commands)
    assert '"failed":0' in printed("sh", "-ec", curl)
    assert "hair dryer" in printed(sys.executable, "-c", python)
